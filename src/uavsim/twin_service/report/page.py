"""A lesson's report as one HTML page, which needs no other file and prints on one sheet."""

import time
from collections import Counter
from pathlib import Path

import jinja2

from uavsim.twin_service.recordings import Recording
from uavsim.twin_service.report import path_map
from uavsim.twin_service.report.review import Review

MOST_LISTED = 12  # mistakes. More would not fit the sheet, and are counted by rule
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def clock(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def verdict(made: Review) -> str:
    """A key of the wording."""
    judge = made.judge
    if judge.score < judge.rules.pass_mark:
        return "failed"
    if not judge.driven_s:
        return "notDriven"
    return "passedInPart" if judge.not_judged() else "passed"


def _facts(recording: Recording, made: Review) -> dict[str, str]:
    init, way_m = recording.init, made.distance_m
    started = time.localtime(recording.start_ns / 1e9)
    facts = {
        "driver": " ".join(filter(None, (init.driver.name, init.driver.driver_id))),
        "task": init.session.task_name,
        "plate": " ".join(filter(None, (init.vehicle.plate_no, init.vehicle.model))),
        "started": time.strftime("%Y-%m-%d %H:%M UTC%z", started),
        "duration": clock(recording.duration_s),
        "distance": f"{way_m:.0f} m" if way_m < 1000 else f"{way_m / 1000:.2f} km",
        "topSpeed": f"{made.top_speed_kmh:.0f} km/h",
        "recording": recording.record_id,
    }
    return {key: text for key, text in facts.items() if text}


def _rule_rows(made: Review) -> list[tuple[str, str, str, str]]:
    """For each rule: its name, its limit, the points of one mistake, and how many were found."""
    judge, rules, words = made.judge, made.judge.rules, made.judge.wording
    limits = {
        "lineTouched": words[rules.line_touched.by],
        "speeding": f"> {rules.speeding.limit_kmh:g} km/h",
        "noIndicator": f"≥ {rules.no_indicator.turn_deg:g}°",
        "hardBraking": f"> {rules.hard_braking.limit_mps2:g} m/s²",
    }
    counts, unseen = Counter(one.kind for one in judge.mistakes), judge.not_judged()
    absent = {"lineTouched": not len(made.ground.lines), "wallPassed": not len(made.ground.walls)}
    rows = []
    for kind, rule in rules.by_kind.items():
        found = f"{counts[kind]}{' ?' * (kind in unseen)}"
        if absent.get(kind) and not (counts[kind] or kind in unseen):
            found = words["noneInScene"]
        rows.append(
            (
                words[kind],
                limits.get(kind, ""),
                str(rule.points),
                found if rule.enabled else words["off"],
            )
        )
    return rows


def write_report(recording: Recording, path: Path, made: Review) -> None:
    page = _TEMPLATES.get_template("report.html").render(
        words=made.judge.wording,
        review=made,
        judge=made.judge,
        verdict=verdict(made),
        facts=_facts(recording, made),
        listed=made.judge.mistakes[:MOST_LISTED],
        rule_rows=_rule_rows(made),
        map=path_map.PathMap(made),
        width=path_map.WIDTH,
        height=path_map.HEIGHT,
        clock=clock,
    )
    path.write_text(page, encoding="utf-8")
