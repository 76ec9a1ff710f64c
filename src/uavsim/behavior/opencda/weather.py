"""From CARLA's weather settings to the nearest of our four weathers."""

from dataclasses import replace

from pydantic import ConfigDict

from uavsim.behavior.opencda.documents import children
from uavsim.behavior.opencda.notes import Notes
from uavsim.files.document import Node, Section, section_keys, validated
from uavsim.params import closest

_LEAST_FOG = 20.0  # of 100. Below it, CARLA shows a haze
_OTHERS = (
    *("cloudiness", "precipitation_deposits", "wetness", "wind_intensity", "sun_azimuth_angle"),
    *("fog_distance", "fog_falloff"),
)


class _Weather(Section):
    model_config = ConfigDict(alias_generator=str)

    sun_altitude_angle: float = 90.0
    precipitation: float = 0.0
    fog_density: float = 0.0


def weather_name(node: Node, notes: Notes) -> Node:
    weather = validated(_Weather, node)
    for key in weather.model_extra or ():
        if key not in _OTHERS and (near := closest(key, section_keys(_Weather))):
            raise node.at([key]).error(f"world.weather.{key}: unknown key. Did you mean {near!r}?")
    choices = (
        ("night", "sun_altitude_angle", weather.sun_altitude_angle < 0),
        ("rain", "precipitation", weather.precipitation > 0),
        ("fog", "fog_density", weather.fog_density >= _LEAST_FOG),
    )
    name, deciding = next((one[:2] for one in choices if one[2]), ("sunny", ""))
    notes.drop(f"world.weather, taken as {name}", node, children(node).keys() - {deciding})
    return replace(node, value=name)
