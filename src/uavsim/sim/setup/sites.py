"""The tracks of one world: the main one at the origin, and others beside it under `tracks.NAME.`"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from uavsim.control.planning.garage import Bay
from uavsim.errors import InputError, quoted
from uavsim.params import Params, WirePoint
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import Settings
from uavsim.sim.descriptors import TrackDescriptor
from uavsim.sim.randomness import Randomisation
from uavsim.sim.settings import INERT_KEYS
from uavsim.sim.tracks.additions import with_parts
from uavsim.sim.world.instances import IDS_A_TRACK
from uavsim.sim.world.layout import Layout, LayoutBuilder, Point
from uavsim.sim.world.parts import PartsParams
from uavsim.sim.world.weather import WeatherParams, in_weather

MAIN = "main"
PREFIX = "tracks."
MOST_BESIDE = 32

_NAME = re.compile(r"[\w-]{1,64}")
_APRON_M = 1.5  # of a track's own ground, round its solids


class _Placing(Params):
    id: str
    offset_m: WirePoint = Field(alias="offset")


class Site(NamedTuple):
    track: TrackDescriptor
    params: Params
    parts: PartsParams
    offset_m: Point = (0.0, 0.0)

    def layout(self, randomisation: Randomisation, seed: int) -> Layout:
        layout = self.track.track(self.params, randomisation).reset_track(seed)
        layout = with_parts(layout, self.parts, randomisation.looks, seed)
        return layout.moved(*self.offset_m) if any(self.offset_m) else layout


class Terrain(NamedTuple):
    whole: Layout
    tracks: dict[str, Layout]  # each by its name, in the world frame


def check_name(name: str) -> str:
    if name == MAIN or not _NAME.fullmatch(name):
        raise ValueError(
            f"{quoted(name)} should be up to 64 letters, digits, _ and -, and not {MAIN}"
        )
    return name


@contextmanager
def _errors_under(name: str) -> Iterator[None]:
    """Make an error name the key as it was written."""
    try:
        yield
    except InputError as error:
        key = "id" if error.key == "trackId" else error.key
        problem = str(error).removeprefix(f"{key}: ")
        key = f"{PREFIX}{name}.{key}".rstrip(".")
        raise InputError(f"{key}: {problem}", key) from None


def read_sites(settings: Settings, catalog: Catalog, overrides: Settings) -> dict[str, Site]:
    """The tracks beside the main one, in the order of their names."""
    texts: dict[str, dict[str, str]] = {}
    for key, value in settings.items():
        if key.startswith(PREFIX):
            name, _, own_key = key.removeprefix(PREFIX).partition(".")
            try:
                texts.setdefault(check_name(name), {})[own_key] = value
            except ValueError as error:
                raise InputError(f"A track's name {error}.", key) from None
            if len(texts) > MOST_BESIDE:
                raise InputError(f"The limit is {MOST_BESIDE} tracks beside the main one.", key)
    sites = {}
    for name, own in sorted(texts.items()):
        with _errors_under(name):
            placing = _Placing.parse(own)
            track = catalog.track(placing.id)
            params = track.params.parse({**own, **overrides})
            sites[name] = Site(track, params, PartsParams.parse(own), placing.offset_m[:2])
    return sites


def site_keys(sites: Mapping[str, Site]) -> frozenset[str]:
    shared = INERT_KEYS | _Placing.known_keys() | PartsParams.known_keys()
    return frozenset(
        f"{PREFIX}{name}.{key}"
        for name, site in sites.items()
        for key in shared | site.track.params.known_keys()
    )


def build_terrain(
    sites: Mapping[str, Site], weather: WeatherParams, randomisation: Randomisation, seed: int
) -> Terrain:
    """The main track gives the sky and the endless ground."""
    whole = sites[MAIN].layout(randomisation, seed)
    tracks, beside = {MAIN: whole}, []
    for name, site in sites.items():
        if name != MAIN:
            with _errors_under(name):
                tracks[name] = layout = site.layout(randomisation, seed)
            beside.append(layout.with_instances_from((len(tracks) - 1) * IDS_A_TRACK))
            if layout.look.ground != whole.look.ground:
                beside.append(_own_ground(layout))
    whole = replace(whole.including(beside) if beside else whole, bays=_bays(tracks))
    return Terrain(in_weather(whole, weather), tracks)


def _bays(tracks: Mapping[str, Layout]) -> tuple[Bay, ...]:
    """If several tracks have bays, those beside the main one put their name in front: `east.7`."""
    are_shared = sum(bool(layout.bays) for layout in tracks.values()) > 1
    bays: dict[str, Bay] = {}
    for name, layout in tracks.items():
        for bay in layout.bays:
            bay_id = f"{name}.{bay.id}" if are_shared and name != MAIN else bay.id
            if other := bays.get(bay_id.casefold()):
                key = "world.bays" if name == MAIN else f"{PREFIX}{name}.world.bays"
                problem = f"two bays have the id {quoted(bay_id)}"
                if other.id != bay_id:
                    problem += f", which differs from {quoted(other.id)} only in letter case"
                raise InputError(f"{key}: {problem}, counting the track's own bays", key)
            bays[bay_id.casefold()] = bay._replace(id=bay_id)
    return tuple(bays.values())


def _own_ground(layout: Layout) -> Layout:
    west, south, east, north = layout.bounds_m()
    west, south, east, north = west - _APRON_M, south - _APRON_M, east + _APRON_M, north + _APRON_M
    builder = LayoutBuilder()
    outline = [(west, south), (east, south), (east, north), (west, north)]
    # Under the track's own shadows, if it has any; otherwise over those of its neighbours.
    builder.paint(outline, layout.look.ground, 0.15 if len(layout.sun_faces) else 0.95)
    return builder.build(layout.spawn)
