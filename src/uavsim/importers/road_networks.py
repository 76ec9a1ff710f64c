"""Reading a SUMO network, or OpenDRIVE or OpenStreetMap by way of SUMO's netconvert."""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import os
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from uavsim.errors import InputError
from uavsim.extras import install_command
from uavsim.files import sumo_xml
from uavsim.files.storage import write_whole
from uavsim.paths import cache_dir
from uavsim.sim.world.road_network import NETWORK_KEY, TAGS, network_of

NETCONVERT_TIMEOUT_S = 300

# Without the last two, pavements and cycle lanes would become lanes for cars.
_LANE_TYPES = ",".join(
    f"${{SUMO_HOME}}/data/typemap/opendriveNetconvert{kind}.typ.xml"
    for kind in ("", "Pedestrians", "Bicycle")
)
_OPENDRIVE = (
    *("--type-files", _LANE_TYPES),
    *("--opendrive.import-all-lanes", "--opendrive.curve-resolution", "1"),
    *("--geometry.min-radius.fix", "--no-turnarounds", "--opendrive-files"),
)
_OPENSTREETMAP = (
    *("--geometry.remove", "--ramps.guess", "--junctions.join", "--tls.guess-signals"),
    *("--tls.discard-simple", "--tls.join", "--no-turnarounds.except-deadend"),
    *("--remove-edges.isolated", "--osm.crossings", "--osm.sidewalks", "--osm-files"),
)
_ALWAYS = ("--xml-validation", "never", "--xml-validation.net", "never", "--no-warnings")


def network_settings(file: Path) -> dict[str, str]:
    """The setting that carries the network in `file`, whose kind its root element tells."""
    try:
        if file.name.lower().endswith(".pbf"):
            raise ValueError("netconvert reads no PBF; save it as XML: osmium cat FILE -o map.osm")
        root = sumo_xml.parse(sumo_xml.read_bytes(file))
        if root.tag == "osm":
            root = _converted(root, *_OPENSTREETMAP)
        elif root.tag.rpartition("}")[2] == "OpenDRIVE":
            root = _from_opendrive(root)
        elif root.tag != "net":
            raise ValueError(_what_it_is(root))
        sumo_xml.cleaned(root, TAGS)
        network_of(text := sumo_xml.packed(root))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{file}: {error}") from None
    return {NETWORK_KEY: text}


def _what_it_is(root: Element) -> str:
    if (named := root.find(".//net-file")) is not None:
        cure = "and its route and additional files as traffic.routes"
        return (
            f"it is a SUMO configuration. Name its {named.get('value')!r} as world.network, {cure}"
        )
    if root.tag in ("routes", "additional"):
        return "it holds demand, which belongs under traffic.routes"
    return (
        f"its root element is {root.tag[:40]!r}, not a road network's 'net', 'OpenDRIVE' or 'osm'"
    )


def _from_opendrive(source: Element) -> Element:
    for element in source.iter():
        element.tag = element.tag.rpartition("}")[2]
    for header in source.iterfind("header"):
        header[:] = [one for one in header if one.tag != "geoReference"]  # only metres matter
    return _converted(source, "--offset.disable-normalization", *_OPENDRIVE)


def _converted(source: Element, *options: str) -> Element:
    """The last option takes the source. A result is kept, since a town takes seconds."""
    if not ((spec := importlib.util.find_spec("sumo")) and spec.origin):
        raise ValueError(f"converting it needs SUMO's netconvert: {install_command('sumo')}")
    for parent in source.iter():
        parent[:] = [one for one in parent if one.tag != "include"]  # netconvert would read those
    data, home = ElementTree.tostring(source, "utf-8"), Path(spec.origin).parent
    recipe = repr((importlib.metadata.version("eclipse-sumo"), options)).encode()
    kept = cache_dir() / "networks" / f"{hashlib.sha256(recipe + data).hexdigest()}.net.xml"
    with contextlib.suppress(OSError, ValueError):
        return sumo_xml.parse(kept.read_bytes())
    with tempfile.TemporaryDirectory(prefix="uavsim-") as folder:
        Path(folder, "source.xml").write_bytes(data)
        command = [f"{home}/bin/netconvert", *_ALWAYS, "-o", "net.xml", *options, "source.xml"]
        proj = {"PROJ_DATA": str(home / "data" / "proj"), "PROJ_NETWORK": "OFF"}
        try:
            done = subprocess.run(
                command,
                cwd=folder,
                env={**os.environ, "SUMO_HOME": str(home), **proj},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=NETCONVERT_TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise ValueError(
                f"netconvert took over {NETCONVERT_TIMEOUT_S} s; cut it down"
            ) from None
        if done.returncode:
            said = " ".join(done.stderr.replace("Quitting (on error).", "").split())
            raise ValueError(f"netconvert refused it: {said[:400] or 'it crashed'}")
        network = sumo_xml.read_bytes(Path(folder, "net.xml"))
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_whole(kept, network, durable=False)
    return sumo_xml.parse(network)
