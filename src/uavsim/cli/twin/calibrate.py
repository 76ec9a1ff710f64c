"""`rusim twin calibrate`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from uavsim.cli.twin.options import Channel, Dbc, GpsFile, Init, Mapping
from uavsim.errors import InputError


def calibrate(
    source: Annotated[str, typer.Argument(help="A CSV or JSONL file, or a CAN log.")],
    init: Init = None,
    gps: GpsFile = None,
    dbc: Dbc = None,
    mapping: Mapping = None,
    channel: Channel = None,
) -> None:
    """Fit a car's speed and steering errors to the GNSS fixes of a drive, and print them as YAML.

    Example: rusim twin calibrate drive.csv --init task.yaml
    """
    from uavsim.cli.twin.progress import Display
    from uavsim.twin import calibrating
    from uavsim.twin.messages import DriveData
    from uavsim.twin_service.controller.sources import CanOptions, file_reader
    from uavsim.twin_service.controller.task import make_init

    warn = Display().warn
    vehicle = make_init(init, {}, warn).vehicle_params
    if (read := file_reader(source, CanOptions(dbc, mapping, channel), gps or True, warn)) is None:
        raise InputError(f"{source}: calibrating needs a file, not a live bus")

    def drives() -> Iterator[DriveData]:
        return map(DriveData.model_validate, read())

    estimates = calibrating.calibrate(vehicle, drives)
    print("vehicleParams:")
    for key, value in vehicle.model_dump(by_alias=True, exclude_unset=True).items():
        if not (key in estimates and estimates[key].is_shown):
            print(f"  {key}: {value:g}")
    for key, (value, sigma, is_shown) in estimates.items():
        if is_shown:
            print(f"  {key}: {value:z.4f}  # ± {sigma:.2g}")
        else:
            print(f"  # {key} is not shown by this drive: it needs more turns, at several speeds")
