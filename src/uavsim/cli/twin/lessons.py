"""`rusim twin rules` and `rusim twin report`."""

import enum
import functools
from pathlib import Path
from typing import Annotated

import typer

from uavsim.cli.output import plain
from uavsim.cli.twin.options import RecordId
from uavsim.errors import InputError


class Language(enum.StrEnum):
    EN = "en"
    ZH = "zh"


def rules() -> None:
    """Check your rules for lessons, and print their file's path. The first call writes the file.

    Example: rusim twin rules
    """
    from uavsim.files.storage import folder_errors, write_whole
    from uavsim.twin_service.rule_files import SHIPPED_RULES, load_rules, usual_rules_file

    if not (file := usual_rules_file()).exists():
        with folder_errors(file.parent):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, SHIPPED_RULES.read_bytes(), overwrite=False)
    load_rules(file)
    print(file)


def report(
    record_id: RecordId,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="A new file. By default, ID.html here."),
    ] = None,
    language: Annotated[
        Language | None, typer.Option(case_sensitive=False, show_default="that of the rules")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Other rules than `rusim twin rules`.")
    ] = None,
) -> None:
    """Judge a recorded lesson, and write its path, mistakes and score as a page to print.

    Example: rusim twin report lesson-1 --language zh
    """
    from uavsim.twin_service import exports
    from uavsim.twin_service.recordings import Recording
    from uavsim.twin_service.report.page import clock, verdict, write_report
    from uavsim.twin_service.report.review import review
    from uavsim.twin_service.rule_files import load_rules

    out = out or Path(f"{record_id}.html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: should end in .html. For a PDF, print the page from a browser")
    with Recording.open(record_id) as recording:
        made = review(recording, load_rules(rules, language))
        exports.export(recording, out, functools.partial(write_report, made=made))
    judge = made.judge
    for mistake in judge.mistakes:
        print(plain(f"{clock(mistake.elapsed):>7}  {mistake.text} (-{mistake.points})"))
    for sentence in judge.not_judged().values():
        print(sentence)
    print(f"{judge.score} / {judge.rules.full_marks}  {judge.wording[verdict(made)]}")
    print(f"Wrote {out}")
