"""What an SDF `<material>` looks like: a colour, a PBR albedo map, or an Ogre script."""

import re
from pathlib import Path

from uavsim.errors import quoted
from uavsim.files.document import read_capped
from uavsim.importers.elements import LARGEST_XML_BYTES, Element, decoded_text
from uavsim.importers.images import WHITE, colour
from uavsim.importers.model_builder import ModelBuilder
from uavsim.importers.shapes import Paint
from uavsim.sim.world.surfaces import Colour

# A word in the name of one of Gazebo's own scripts, and about its colour. The first that fits wins.
_STANDARD: dict[str, Colour] = {
    "darkgr": (0.18, 0.18, 0.18),
    "darkyellow": (0.7, 0.7, 0.0),
    "darkmagenta": (0.6, 0.0, 0.6),
    "skyblue": (0.13, 0.44, 0.7),
    "black": (0.05, 0.05, 0.05),
    "white": WHITE,
    "grey": (0.7, 0.7, 0.7),
    "gray": (0.7, 0.7, 0.7),
    "brick": (0.6, 0.3, 0.22),
    "wood": (0.66, 0.48, 0.3),
    "grass": (0.3, 0.45, 0.18),
    "road": (0.25, 0.25, 0.25),
    "gold": (0.8, 0.65, 0.12),
    "orange": (1.0, 0.51, 0.05),
    "yellow": (1.0, 1.0, 0.0),
    "green": (0.0, 1.0, 0.0),
    "turquoise": (0.0, 1.0, 1.0),
    "blue": (0.0, 0.0, 1.0),
    "indigo": (0.33, 0.0, 0.5),
    "purple": (1.0, 0.0, 1.0),
    "red": (1.0, 0.0, 0.0),
}
_NUMBER = r"[ \t]+(\d+\.?\d*|\.\d+)"


def standard_paint(name: str) -> Paint | None:
    """For a name such as `Gazebo/DarkGrey`."""
    family, _, word = name.lower().partition("/")
    fitting = (Paint(rgb) for key, rgb in _STANDARD.items() if key in word)
    return next(fitting, None) if family == "gazebo" else None


def sdf_paint(material: Element | None, builder: ModelBuilder) -> Paint | None:
    """None if it says nothing of colour, so that a mesh keeps its own."""
    if material is None:
        return None
    given = material.numbers("diffuse", 3, 4) or material.numbers("ambient", 3, 4)
    albedo = material.value("pbr/metal/albedo_map") or material.value("pbr/specular/albedo_map")
    if albedo and (image := builder.textures.named(albedo, material.file)) is not None:
        return Paint(colour(given or WHITE), image)
    script = material.find("script")
    scripted = _scripted(script, builder) if script else None
    # Gazebo's editors write a white `ambient` beside the script that gives the colour.
    if scripted and (scripted.image is not None or not material.value("diffuse")):
        return scripted
    return Paint(colour(given)) if given else None


def _scripted(script: Element, builder: ModelBuilder) -> Paint | None:
    name, resources = script.value("name"), builder.resources
    if name.startswith("Gazebo/") or name in ("", "__default__"):
        return standard_paint(name)
    places = [found for uri in script.all("uri") if (found := resources.find(uri.text, uri.file))]
    files = [one for place in places for one in resources.files(place) or [place]]
    for file in (one for one in files if one.suffix == ".material" and one.is_file()):
        text = re.sub(r"//.*", "", decoded_text(read_capped(file, LARGEST_XML_BYTES)))
        for block in re.split(r"(?m)^[ \t]*material[ \t]+", text)[1:]:
            if re.split(r"[\s{:]", block, maxsplit=1)[0].strip('"') == name:
                return _ogre_paint(block, file, files, builder)
    builder.notes.warn(script.located(f"the material {quoted(name)} was not found"))
    return None


def _ogre_paint(block: str, file: Path, beside: list[Path], builder: ModelBuilder) -> Paint | None:
    if texture := re.search(r"\btexture[ \t]+([^\s}]+)", block):
        name = next((str(one.absolute()) for one in beside if one.name == texture[1]), texture[1])
        if (image := builder.textures.named(name, file)) is not None:
            return Paint(WHITE, image)
    for word in ("diffuse", "ambient"):
        if found := re.search(rf"\b{word}{_NUMBER * 3}", block):
            return Paint(colour([*map(float, found.groups())]))
    return None
