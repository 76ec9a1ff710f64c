"""The vehicles and tracks that a reset can name."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from uavsim.errors import InputError, quoted
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor
from uavsim.sim.listing import Listing
from uavsim.sim.tracks import BUILT_IN_TRACKS
from uavsim.sim.vehicles import BUILT_IN_VEHICLES

Descriptor = TypeVar("Descriptor", VehicleDescriptor, TrackDescriptor)


class Catalog:
    """The built-in plugins, then the ones given here. A blank id means the first of its kind."""

    def __init__(self, plugins: Iterable[VehicleDescriptor | TrackDescriptor] = ()) -> None:
        self.vehicles: dict[str, VehicleDescriptor] = {}
        self.tracks: dict[str, TrackDescriptor] = {}
        for plugin in (*BUILT_IN_VEHICLES, *BUILT_IN_TRACKS, *plugins):
            if plugin.id in self.vehicles or plugin.id in self.tracks:
                raise InputError(f"Plugin id {plugin.id!r} is already taken.")
            if isinstance(plugin, VehicleDescriptor):
                self.vehicles[plugin.id] = plugin
            else:
                self.tracks[plugin.id] = plugin

    def vehicle(self, vehicle_id: str, agent_index: int | None = None) -> VehicleDescriptor:
        return _find(self.vehicles, "vehicle", vehicle_id, agent_index)

    def track(self, track_id: str) -> TrackDescriptor:
        return _find(self.tracks, "track", track_id, None)

    def listing(self) -> Listing:
        return Listing(
            tuple(vehicle.entry() for vehicle in self.vehicles.values()),
            tuple(track.entry() for track in self.tracks.values()),
        )


def _find(
    plugins: Mapping[str, Descriptor], kind: str, plugin_id: str, agent_index: int | None
) -> Descriptor:
    found = plugins.get(plugin_id.strip() or next(iter(plugins)))
    if found is None:
        raise InputError(f"Unknown {kind} id: {quoted(plugin_id)}.", f"{kind}Id", agent_index)
    return found
