"""How a node's DDS is set up: whom it hears, and the room that it has for pictures."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from uavsim.errors import InputError, UnavailableError
from uavsim.nodes.socket_filter import filtering_new_sockets
from uavsim.nodes.static_peers import static_peers
from uavsim.paths import config_dir
from uavsim.ros_setup import release

_FAST_DDS = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp")
_CYCLONE_DDS = "rmw_cyclonedds_cpp"
# Fast DDS 2 reads the first, and Fast DDS 3 the second. Each also looks in the working directory.
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
# A stock node calls only by multicast, which ours do not hear, so it waits for their next call.
_CYCLONE_DEFAULTS = "<Discovery><SPDPInterval>500ms</SPDPInterval></Discovery>"
# Lyrical's would stop calling after 30 s, and miss a later node. Jazzy's refuses the setting.
_CYCLONE_KEEPS_CALLING = (
    "<Discovery><InitialLocatorPruneDelay>inf</InitialLocatorPruneDelay></Discovery>"
)
# Fewer packets overflow Linux's usual receive buffer less. A network would have to split them.
_CYCLONE_LARGE_PACKETS = (
    "<General><MaxMessageSize>65500B</MaxMessageSize><FragmentSize>62000B</FragmentSize></General>"
)


def _defaults(middleware: str, sends_pictures: bool, is_local: bool) -> dict[str, str]:
    """Variables for the middleware. The user's own settings win."""
    is_lyrical_or_later = release() >= "lyrical"
    if middleware == _CYCLONE_DDS:
        settings = [_CYCLONE_DEFAULTS, os.environ.get("CYCLONEDDS_URI", "")]
        if is_lyrical_or_later:
            settings.insert(0, _CYCLONE_KEEPS_CALLING)
        if sends_pictures and is_local and not os.environ.get("ROS_STATIC_PEERS"):
            settings.insert(0, _CYCLONE_LARGE_PACKETS)
        return {"CYCLONEDDS_URI": ",".join(settings)}
    has_own = any(map(os.environ.get, _PROFILE_VARIABLES)) or any(
        Path(name).exists() for name in _PROFILE_FILES
    )
    if middleware not in _FAST_DDS or has_own:
        return {}
    profile = config_dir() / "dds" / ("fastdds-pictures.xml" if sends_pictures else "fastdds.xml")
    return {_PROFILE_VARIABLES[is_lyrical_or_later]: str(profile)}


@contextlib.contextmanager
def _confined(middleware: str) -> Iterator[None]:
    """With ROS's range LOCALHOST alone, any computer that names this one is answered.

    No DDS setting closes that: Cyclone DDS listens on every interface whatever it is told, and
    once it sends from loopback only, it no longer meets this computer's stock nodes.
    """
    cure = "Use Fast DDS or Cyclone DDS, or on a network that you trust, discovery:=subnet."
    if middleware not in (*_FAST_DDS, _CYCLONE_DDS):
        raise InputError(f"With {middleware}, other computers cannot be kept out. {cure}")
    try:
        with filtering_new_sockets(static_peers()):
            yield
    except OSError as error:
        raise UnavailableError(f"Other computers cannot be kept out: {error}") from None


@contextlib.contextmanager
def starting_dds(*, sends_pictures: bool) -> Iterator[None]:
    """Make the process's first node within the block, since that is when DDS starts."""
    middleware = get_rmw_implementation_identifier()
    is_local = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    os.environ.update(_defaults(middleware, sends_pictures, is_local))
    with _confined(middleware) if is_local else contextlib.nullcontext():
        yield
