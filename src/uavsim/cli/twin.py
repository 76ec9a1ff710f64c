"""`rusim twin`."""

import typer

app = typer.Typer(no_args_is_help=True, help="Mirror, record and play back an instrumented car.")
