"""The options that several `rusim twin` commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


RecordId = Annotated[str, typer.Argument(metavar="ID", help="From `rusim twin list`.")]
To = Annotated[str, option("Link", "The twin.", metavar="HOST[:PORT]")]
Port = Annotated[
    int, option("Link", "Unless --to has one.", min=0, max=65535, envvar="UAVSIM_TWIN_PORT")
]
Framing = Annotated[str, option("Link", "For TCP: json, length or length-le.")]
Init = Annotated[
    Path | None, option("Task", "An InitConfig in YAML or JSON. Options replace its values.")
]
GpsFile = Annotated[
    Path | None, option("GNSS", "A CSV or GPX file of fixes, on the drive's clock.", metavar="FILE")
]
Dbc = Annotated[Path | None, option("CAN", "The DBC file.")]
Mapping = Annotated[
    Path | None, option("CAN", "Signals for fields.", show_default="the DBC's name with .yaml")
]
Channel = Annotated[str | None, option("CAN", "Reads only this channel of a log.")]
