"""`rusim twin list` and `rusim twin export`."""

import contextlib
import functools
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from uavsim.errors import InputError, quoted

_FORMATS = ("csv", "gpx", "mp4")


def _describe(record_id: str) -> dict[str, Any]:
    from uavsim.recording.bag_reader import BagReader
    from uavsim.recording.folders import DATA_FILE, VIDEO_FILE, recordings_dir
    from uavsim.recording.mcap_index import is_being_written
    from uavsim.twin_service.exports import has_whole_video, utc_text
    from uavsim.twin_service.recordings import KIND, Recording

    folder = recordings_dir() / record_id
    facts: dict[str, Any] = {"id": record_id, "folder": str(folder)}
    partial = "partial" if (folder / VIDEO_FILE).exists() else "none"
    try:
        with contextlib.closing(BagReader(folder / DATA_FILE)) as bag:
            about = bag.metadata
            if about.get("kind") != KIND and len(bag):
                facts["duration_s"] = bag.entries(len(bag) - 1)[-1].time_ns / 1e9
        facts["recording"] = is_being_written(folder / DATA_FILE)
        facts["video"] = "whole" if has_whole_video(folder) else partial
        if about.get("kind") != KIND:
            return facts | {"task": f"rusim run {about.get('scenario', '')}"}
        with Recording(folder) as recording:
            return facts | {
                "started": utc_text(recording.start_ns / 1e6),
                "duration_s": recording.duration_s,
                "frames": len(recording),
                "task": recording.init.session.task_name,
                "driver": recording.init.driver.name,
                "plate": recording.init.vehicle.plate_no,
            }
    except (InputError, OSError) as error:
        return facts | {"error": str(error)}


def list_recordings(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the recordings, and mend any that a crash left without its index."""
    from rich.cells import cell_len

    from uavsim.recording.folders import recordings_dir
    from uavsim.twin_service.recordings import record_ids

    found = [_describe(record_id) for record_id in record_ids()]
    if as_json:
        print(json.dumps(found, indent=2))
        return
    if not found:
        print(f"No recordings in {recordings_dir()}")
        return
    rows = [["ID", "STARTED (UTC)", "SECONDS", "FRAMES", "VIDEO", "DRIVER", "TASK"]]
    for facts in found:
        cells = (
            facts["id"],
            facts.get("started", "")[:19].replace("T", " "),
            f"{facts['duration_s']:.1f}" if "duration_s" in facts else "",
            str(facts.get("frames", "")),
            "recording" if facts.get("recording") else facts.get("video", ""),
            facts.get("driver", "")[:24],
            facts.get("task", "")[:60],
        )
        rows.append(["".join(c if c.isprintable() else " " for c in cell) for cell in cells])
        if "error" in facts and not facts.get("recording"):
            print(f"warning: {facts['error']}", file=sys.stderr)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        print("  ".join(padded).rstrip())


def export_recording(
    record_id: Annotated[str, typer.Argument(metavar="ID", help="From `rusim twin list`.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="A new file. By default, ID.FORMAT here."),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option("--format", metavar="csv|gpx|mp4", help="By default FILE's suffix, or csv."),
    ] = None,
    scenes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own scenes, for a video that is drawn afresh."),
    ] = None,
) -> None:
    """Write a recorded drive as a table, a GPS track or a video.

    Example: rusim twin export rec_001 --out drive.gpx
    """
    from uavsim.twin.scenes import TwinScene, resolve
    from uavsim.twin_service import exports
    from uavsim.twin_service.recordings import Recording
    from uavsim.twin_service.scene_files import load_scenes

    suffix = out.suffix[1:].lower() if out else ""
    kind = (kind or suffix or "csv").lower()
    if kind not in _FORMATS:
        raise InputError(f"the format should be one of {', '.join(_FORMATS)}, not {quoted(kind)}")
    if suffix in _FORMATS and suffix != kind:
        raise InputError(f"--format {kind} does not fit {out}")
    with Recording.open(record_id) as recording:

        def find_scene() -> TwinScene:
            print("The video is missing or unfinished: drawing it afresh.", file=sys.stderr)
            return resolve(recording.init, load_scenes(scenes))

        out = out or Path(f"{record_id}.{kind}")
        write_mp4 = functools.partial(exports.write_mp4, find_scene=find_scene)
        write = {"csv": exports.write_csv, "gpx": exports.write_gpx}.get(kind) or write_mp4
        exports.export(recording, out, write)
    print(f"Wrote {out}")
