"""From a track's files to its descriptor."""

import dataclasses

from uavsim.errors import InputError
from uavsim.geometry.wire import yaw_from_wire
from uavsim.params import Params
from uavsim.plugins.defaults import with_defaults
from uavsim.plugins.schema import TrackFile
from uavsim.plugins.source import DESCRIPTOR, PluginSource
from uavsim.scenario.format.own_world import own_settings
from uavsim.scenario.format.schema import TrackSection
from uavsim.sim.descriptors import TrackBase, TrackDescriptor
from uavsim.sim.settings import RouteParams, SpawnParams
from uavsim.sim.tracks.additions import with_parts
from uavsim.sim.tracks.built_in import BUILT_IN_TRACKS
from uavsim.sim.tracks.custom import CUSTOM
from uavsim.sim.world.layout import Layout
from uavsim.sim.world.parts import ModelsParams, PartsParams


def built_in_base(source: PluginSource) -> TrackDescriptor:
    return source.base_among({track.id: track for track in BUILT_IN_TRACKS}, CUSTOM.id)


def track_of(source: PluginSource, base: TrackDescriptor) -> TrackDescriptor:
    file, node = source.descriptor, source.nodes[DESCRIPTOR]
    assert isinstance(file, TrackFile)
    names = PartsParams.model_fields.keys() - ModelsParams.model_fields.keys()
    section = TrackSection(**{name: getattr(file, name) for name in names})
    given = {
        **{key: text for key, text, _ in own_settings(section, node, "")},
        "route.waypoints": ";".join(file.route.waypoints or ()),
        "route.loop": file.route.loop,
        "route.reach_distance_m": file.route.reach_distance_m,
        "spawn.position": file.spawn_pose.position,
        "spawn.yaw_deg": file.spawn_pose.yaw_deg,
    }
    texts = {key: str(value) for key, value in given.items() if value is not None}
    try:
        parts = PartsParams.parse(texts)
        own, place = RouteParams.parse(texts), SpawnParams.parse(texts)
    except InputError as error:
        raise node.error(str(error)) from None

    class DescribedTrack(TrackBase[Params]):
        def reset_track(self, seed: int) -> Layout:
            layout = base.track(self.params, self.randomisation).reset_track(seed)
            layout = with_parts(layout, parts, self.randomisation.looks, seed)
            route, spawn = layout.route, layout.spawn
            if own.waypoints_m:
                route = route._replace(
                    waypoints_m=own.waypoints_m, loops=False, is_lap=False, openings=()
                )
                spawn = route.start(spawn)
            route = route._replace(
                reach_m=own.reach_m or route.reach_m,
                loops=route.loops if own.loops is None else own.loops,
            )
            if place.position_m:
                spawn = spawn._replace(x_m=place.position_m[0], y_m=place.position_m[1])
            if place.yaw_deg is not None:
                spawn = spawn._replace(yaw_rad=yaw_from_wire(place.yaw_deg))
            return dataclasses.replace(layout, route=route, spawn=spawn)

    has_spawn = place.position_m is not None or place.yaw_deg is not None
    return dataclasses.replace(
        base,
        track=DescribedTrack,
        params=with_defaults(base.params, source, texts),
        starts_on_route=base.starts_on_route and not has_spawn,
    )
