"""`rusim twin`."""

import typer

from uavsim.cli.twin.calibrate import calibrate
from uavsim.cli.twin.lessons import report, rules
from uavsim.cli.twin.recordings import delete_recording, export_recording, list_recordings
from uavsim.cli.twin.send import send
from uavsim.cli.twin.serve import serve
from uavsim.cli.twin.stop import stop

app = typer.Typer(no_args_is_help=True, help="Mirror, record and play back an instrumented car.")
app.command()(serve)
app.command()(send)
app.command()(stop)
app.command()(calibrate)
app.command("list")(list_recordings)
app.command("export")(export_recording)
app.command("delete")(delete_recording)
app.command()(rules)
app.command()(report)
