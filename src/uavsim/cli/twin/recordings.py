"""`rusim twin list`, `export` and `delete`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from uavsim.cli.output import AsJson, note, print_list, wants_json, warn
from uavsim.cli.twin.options import RecordId
from uavsim.errors import InputError, quoted

_FORMATS = ("csv", "gpx", "mp4")


def list_recordings(as_json: AsJson = None) -> None:
    """List the recordings, and mend any that a crash left without its index.

    Example: rusim twin list --json
    """
    from uavsim.recording.folders import recordings_dir
    from uavsim.twin_service.library import describe_all

    found = describe_all()
    rows = []
    for facts in found:
        cells = (
            facts["id"],
            facts.get("started", "")[:19].replace("T", " "),
            f"{facts['duration_s']:.1f}" if "duration_s" in facts else "",
            facts.get("frames"),
            "recording" if facts.get("recording") else facts.get("video"),
            facts.get("driver", "")[:24],
            facts.get("task", "")[:60],
        )
        rows.append(cells)
        if "error" in facts and not (facts.get("recording") or wants_json(as_json)):
            warn(facts["error"])
    titles = ("ID", "STARTED (UTC)", "SECONDS", "FRAMES", "VIDEO", "DRIVER", "TASK")
    print_list(found, as_json, titles, rows, f"No recordings in {recordings_dir()}")


def export_recording(
    record_id: RecordId,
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
    from uavsim.twin_service.video.process import is_being_filmed

    suffix = out.suffix[1:].lower() if out else ""
    kind = (kind or suffix or "csv").lower()
    if kind not in _FORMATS:
        raise InputError(f"the format should be one of {', '.join(_FORMATS)}, not {quoted(kind)}")
    if suffix in _FORMATS and suffix != kind:
        raise InputError(f"--format {kind} does not fit {out}")
    with Recording.open(record_id) as recording:

        def find_scene() -> TwinScene:
            note("The video is missing or unfinished: drawing it afresh.")
            return resolve(recording.init, load_scenes(scenes))

        if kind == "mp4" and is_being_filmed(recording.folder):
            note("Waiting for the video, which is still being drawn.")
        out = out or Path(f"{record_id}.{kind}")
        write_mp4 = functools.partial(exports.write_mp4, find_scene=find_scene)
        write = {"csv": exports.write_csv, "gpx": exports.write_gpx}.get(kind) or write_mp4
        exports.export(recording, out, write)
    print(f"Wrote {out}")


def delete_recording(record_id: RecordId) -> None:
    """Delete a recording for good, with its video and all else in its folder.

    Example: rusim twin delete rec_001
    """
    from uavsim.twin_service.library import delete

    delete(record_id)
    print(f"Deleted {record_id}")
