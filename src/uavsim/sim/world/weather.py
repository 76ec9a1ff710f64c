"""Weather, for any track: it changes the light, the air and the colours, and nothing solid."""

import math
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import Field

from uavsim.params import Params, any_case, bounded
from uavsim.sim.records import FACE
from uavsim.sim.world.layout import NO_FACES, Layout, joined
from uavsim.sim.world.surfaces import Colour, Label
from uavsim.sim.world.tinting import tinted

WeatherName = Literal["sunny", "rain", "fog", "night"]
WEATHERS = get_args(WeatherName)

_SPANS_M = (3.0, 80.0)  # haze suits the track's size, so that it shows in a corridor too


class WeatherParams(Params):
    name: Annotated[WeatherName, any_case(*WEATHERS)] = Field(
        "sunny", alias="world.weather", description="Only cameras notice it."
    )
    visibility_m: float | None = bounded(
        None,
        "world.visibility_m",
        0.1,
        1e5,
        "Where haze hides 90% of a surface. By default it suits weather and track.",
    )


class _Air(NamedTuple):
    sky_rgb: Colour
    horizon_rgb: Colour
    sunlight: float  # these two are shares of the track's own
    ambient: float
    visibility_spans: float
    rain: float
    tint: Colour
    gains: dict[Label, float]


_AIRS = {
    "rain": _Air(
        (0.36, 0.40, 0.46), (0.58, 0.62, 0.66), 0.4, 0.92, 3.0, 1.0, (0.92, 0.96, 1.0),
        {Label.ROAD: 0.75, Label.GROUND: 0.88},  # wet
    ),
    "fog": _Air((0.76, 0.78, 0.80), (0.80, 0.81, 0.82), 0.3, 1.1, 0.7, 0.0, (1.0, 1.0, 1.0), {}),
    "night": _Air(
        (0.01, 0.02, 0.06), (0.05, 0.06, 0.12), 0.3, 0.42, 2.5, 0.0, (0.8, 0.9, 1.15),
        {Label.LANE_MARKING: 1.9, Label.MARKER: 1.6},  # reflective
    ),
}  # fmt: skip


def in_weather(layout: Layout, weather: WeatherParams) -> Layout:
    if air := _AIRS.get(weather.name):
        west, south, east, north = layout.bounds_m()
        size_m = math.hypot(east - west, north - south) or math.inf
        look = layout.look._replace(
            sky_rgb=air.sky_rgb,
            horizon_rgb=air.horizon_rgb,
            sunlight=air.sunlight * layout.look.sunlight,
            ambient=air.ambient * layout.look.ambient,
            visibility_m=air.visibility_spans * min(max(size_m, _SPANS_M[0]), _SPANS_M[1]),
            rain=air.rain,
        )
        gains = [[air.gains.get(label, 1.0) * part for part in air.tint] for label in Label]
        layout = tinted(replace(layout, look=look), gains)
    if weather.visibility_m:
        layout = replace(layout, look=layout.look._replace(visibility_m=weather.visibility_m))
    if not len(layout.sun_faces) + len(layout.night_faces):
        return layout
    shown = {"sunny": layout.sun_faces, "night": layout.night_faces}.get(weather.name, NO_FACES)
    faces = joined(FACE, (layout.faces, shown))
    return replace(layout, faces=faces, sun_faces=NO_FACES, night_faces=NO_FACES)
