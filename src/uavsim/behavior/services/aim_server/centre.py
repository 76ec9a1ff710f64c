"""The place that a scenario gives an `aim_server`, before the service is made."""

from collections.abc import Callable

from uavsim.behavior.config import ServiceConfig, tree, untree
from uavsim.behavior.framework.factory import read_arguments
from uavsim.behavior.services.aim_server.types import AIM_SERVER
from uavsim.geometry.pose import Vector

_KEY = "control_center_location"


def centre_of(service: ServiceConfig) -> Vector | None:
    """None for any other service, and for a server that takes its unit's place."""
    if service.service_type != AIM_SERVER:
        return None
    centre_m: Vector | None = read_arguments(AIM_SERVER, untree(service.arguments))[0].get(_KEY)
    return centre_m


def with_centre(service: ServiceConfig, moved: Callable[[Vector], Vector]) -> ServiceConfig:
    """With its centre, if it has one, in other coordinates."""
    if (centre_m := centre_of(service)) is None:
        return service
    return service._replace(arguments=tree(untree(service.arguments) | {_KEY: moved(centre_m)}))
