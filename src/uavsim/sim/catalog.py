"""The vehicles and tracks that a reset can name."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from uavsim.errors import InputError, quoted
from uavsim.sim.descriptors import TrackDescriptor, VehicleDescriptor
from uavsim.sim.listing import Listing
from uavsim.sim.tracks.built_in import BUILT_IN_TRACKS
from uavsim.sim.vehicles.built_in import BUILT_IN_VEHICLES

Descriptor = TypeVar("Descriptor", VehicleDescriptor, TrackDescriptor)


class Catalog:
    """The vehicles and tracks by id: the built-in ones, then those given here."""

    def __init__(self, plugins: Iterable[VehicleDescriptor | TrackDescriptor] = ()) -> None:
        self.plugins: list[VehicleDescriptor | TrackDescriptor] = []  # those not built in
        self.broken: dict[str, str] = {}  # why a plugin did not load, by its id
        self.vehicles = {vehicle.id: vehicle for vehicle in BUILT_IN_VEHICLES}
        self.tracks = {track.id: track for track in BUILT_IN_TRACKS}
        for plugin in plugins:
            self.add(plugin)

    def __contains__(self, plugin_id: str) -> bool:
        return plugin_id in self.vehicles or plugin_id in self.tracks

    def add(self, plugin: VehicleDescriptor | TrackDescriptor) -> None:
        """Add a vehicle or a track. An id that is taken is an `InputError`."""
        if plugin.id in self:
            raise InputError(f"Plugin id {plugin.id!r} is already taken.")
        self.plugins.append(plugin)
        if isinstance(plugin, VehicleDescriptor):
            self.vehicles[plugin.id] = plugin
        else:
            self.tracks[plugin.id] = plugin

    def vehicle(self, vehicle_id: str, agent_index: int | None = None) -> VehicleDescriptor:
        """The vehicle with this id, or the first for a blank. An unknown id is an `InputError`."""
        return self._find(self.vehicles, "vehicle", vehicle_id, agent_index)

    def track(self, track_id: str) -> TrackDescriptor:
        """The track with this id, or the first for a blank. An unknown id is an `InputError`."""
        return self._find(self.tracks, "track", track_id, None)

    def listing(self) -> Listing:
        """Every vehicle and track as plain data."""
        return Listing(
            tuple(vehicle.entry() for vehicle in self.vehicles.values()),
            tuple(track.entry() for track in self.tracks.values()),
        )

    def _find(
        self, plugins: Mapping[str, Descriptor], kind: str, plugin_id: str, agent_index: int | None
    ) -> Descriptor:
        found = plugins.get(plugin_id.strip() or next(iter(plugins)))
        if found is None:
            problem = f"Unknown {kind} id: {quoted(plugin_id)}."
            if reason := self.broken.get(plugin_id.strip()):
                problem = f"Plugin {plugin_id.strip()} is broken: {reason}"
            raise InputError(problem, f"{kind}Id", agent_index)
        return found
