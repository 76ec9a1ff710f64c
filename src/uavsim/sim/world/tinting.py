"""Recolouring a finished layout, which is far quicker than building it again."""

from dataclasses import replace

import numpy as np
import numpy.typing as npt

from uavsim.sim.randomness import Stream
from uavsim.sim.records import BOX, FACE, Array
from uavsim.sim.world.layout import Layout, joined
from uavsim.sim.world.surfaces import Colour, Label

_MEANINGFUL = (Label.MARKER, Label.TRAFFIC_LIGHT)  # their colours are what a camera reads


def tinted(layout: Layout, gains: npt.ArrayLike) -> Layout:
    """Multiply colours by the red, green and blue gain of their label. What glows is left alone."""
    table = np.asarray(gains)

    def painted(faces: Array) -> Array:
        faces = joined(FACE, [faces])
        faces["rgb"] *= np.where(faces["glows"][:, None], 1.0, table[faces["label"]])
        return faces

    boxes = joined(BOX, [layout.boxes])
    for channel, name in enumerate(("red", "green", "blue")):
        boxes[name] *= table[boxes["label"], channel]
    ground = layout.look.ground
    return replace(
        layout,
        boxes=boxes,
        faces=painted(layout.faces),
        sun_faces=painted(layout.sun_faces),
        models=tuple(
            one._replace(
                floor_gain=_times(one.floor_gain, table[Label.GROUND]),
                solid_gain=_times(one.solid_gain, table[Label.OBSTACLE]),
            )
            for one in layout.models
        ),
        look=layout.look._replace(
            ground=ground._replace(rgb=_times(ground.rgb, table[Label.GROUND]))
        ),
    )


def varied(layout: Layout, strength: float, seed: int) -> Layout:
    """One episode's colours and light. `strength` is 0 for the plain look and 1 for the widest."""
    stream = Stream(seed, "tints")

    def gain(brightness: float, cast: float) -> Array:
        level = 1 + strength * stream.within(brightness)
        return np.array([level * (1 + strength * stream.within(cast)) for _ in range(3)])

    gains = [np.ones(3) if label in _MEANINGFUL else gain(0.25, 0.12) for label in Label]
    look = layout.look._replace(
        sky_rgb=_times(layout.look.sky_rgb, gains[Label.SKY]),
        sunlight=layout.look.sunlight * (1 + strength * stream.within(0.4)),
        ambient=layout.look.ambient * (1 + strength * stream.within(0.15)),
    )
    return tinted(replace(layout, look=look), gains)


def _times(rgb: Colour, gain: Array) -> Colour:
    red, green, blue = (gain * rgb).tolist()
    return red, green, blue
