"""`rusim twin list` and `rusim twin export`."""

import functools
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from uavsim.cli.output import AsJson, wants_json
from uavsim.errors import InputError, quoted

_FORMATS = ("csv", "gpx", "mp4")


def list_recordings(
    as_json: AsJson = None,
) -> None:
    """List the recordings, and mend any that a crash left without its index.

    Example: rusim twin list --json
    """
    from rich.cells import cell_len

    from uavsim.recording.folders import recordings_dir
    from uavsim.twin_service.library import describe_all

    found = describe_all()
    if wants_json(as_json):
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
