"""A road network's vehicles, people and signals as rviz2 markers."""

import math

from visualization_msgs.msg import Marker, MarkerArray

from uavsim.nodes.views.spatial import colour, marker
from uavsim.scenario.ros_names import MAP_FRAME
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.world_state import road_user_rows
from uavsim.sim.vehicles.looks.road_users import RGBS, Look

_NAMESPACES = {look: "signals" if look.is_signal else "vehicles" for look in Look}
_NAMESPACES[Look.PERSON] = "people"


class RoadUserMarkers:
    """One plain solid each, since hundreds are sent several times a second."""

    def __init__(self) -> None:
        # By number. Making a marker costs far more than changing one.
        self._made: dict[int, Marker] = {}
        self._colours = {look: colour(rgb) for look, rgb in RGBS.items()}

    def of(self, scene: Scene) -> MarkerArray:
        """It holds until the next call. A marker's id is the N of its agent `traffic-N`."""
        markers = [Marker(action=Marker.DELETEALL)]
        for x_m, y_m, z_m, yaw_rad, _, _, _, *rest in road_user_rows(scene).tolist():
            number, look, size_m = int(rest[0]), Look(int(rest[1])), rest[2:5]
            if number not in self._made:
                self._made[number] = marker("", MAP_FRAME, Marker.CUBE, id=number)
            markers.append(one := self._made[number])
            one.ns, one.color = _NAMESPACES[look], self._colours[look]
            one.type = Marker.CYLINDER if look is Look.PERSON else Marker.CUBE
            one.scale.x, one.scale.y, one.scale.z = size_m
            place, turn = one.pose.position, one.pose.orientation
            place.x, place.y, place.z = x_m, y_m, z_m + size_m[2] / 2
            turn.z, turn.w = math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)
        return MarkerArray(markers=markers)
