"""`rusim twin`."""

import typer

from uavsim.cli.twin.recordings import export_recording, list_recordings
from uavsim.cli.twin.send import send
from uavsim.cli.twin.serve import serve

app = typer.Typer(no_args_is_help=True, help="Mirror, record and play back an instrumented car.")
app.command()(serve)
app.command()(send)
app.command("list")(list_recordings)
app.command("export")(export_recording)
