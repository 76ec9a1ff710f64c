import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from uavsim.behavior.framework.message import Message, TransportMessage
from uavsim.behavior.framework.owners import Owner
from uavsim.behavior.framework.protocol import Capability, CapabilityBindings
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.located import Detection, Location
from uavsim.behavior.services.aim_server.manager import AIMModelManager
from uavsim.behavior.services.aim_server.messages import AIMServerRequest, AIMServerResponse
from uavsim.behavior.services.aim_server.screening import Request, Screening
from uavsim.behavior.services.aim_server.tracker import Tracker
from uavsim.behavior.services.aim_server.types import (
    AIM_SERVER,
    ALL_DEFENCES,
    AIMServerState,
    Defences,
    Reservation,
)
from uavsim.errors import InputError
from uavsim.sim.world.junctions import RESERVATION

_APPROACH_M = 75.0  # room to lose a few seconds gently and regain the speed
_SENSES_BEYOND_M = 20.0  # a vehicle has moved on since it reported
_FIRST_HEARD_M = 15.0  # by this far inside the radius, a connected car has been heard


def _with_units(point: Any) -> Any:
    if not isinstance(point, Mapping):
        return point
    return {f"{key.lower().removesuffix('_m')}_m": value for key, value in point.items()}


@BehaviorServiceRegistry.register
class AIMServer:
    service_type = AIM_SERVER
    # These name a neural network in OpenCDA's scenarios. Reservations need none.
    ignored_arguments = ("model", "underling_model", "hidden_channels", "weight", "weights")
    payload_types = (AIMServerRequest, AIMServerResponse)
    unsaved = ("_defences", "_debug", "_heard_from")

    def __init__(
        self,
        priority: int = 20,
        control_radius: Annotated[float, Field(gt=0, le=2000)] | None = None,
        control_center_location: Annotated[Location, BeforeValidator(_with_units)] | None = None,
        defences: Defences = ALL_DEFENCES,
        max_age_s: Annotated[float, Field(ge=0.1, le=30)] = 1.0,
        requests_per_tick: Annotated[int, Field(ge=1)] = 256,
        debug: bool = False,
        model: Any = None,
        underling_model: Any = None,
        hidden_channels: Any = None,
        weight: Any = None,
        weights: Any = None,
    ) -> None:
        self.priority = priority
        self._radius_m, self._centre = control_radius, control_center_location
        self._defences, self._max_age_s = defences, max_age_s
        self._capacity, self._debug = requests_per_tick, debug
        self._owner: Owner | None = None
        self._state = AIMServerState(self.service_type, "")

    @property
    def capability_bindings(self) -> CapabilityBindings:
        return {
            Capability.REQUEST_OBSERVE: self._observe_requests,
            Capability.RESPONSE_SUBMIT: self._build_responses,
            Capability.STATE_OBSERVE: self.get_state,
        }

    def on_attach(self, owner: Owner) -> None:
        centre = self._centre or owner.location
        if not owner.crossings:
            raise InputError("the scene has no junction")
        crossing = min(owner.crossings, key=lambda one: math.dist(one.junction[:2], centre[:2]))
        junction = crossing.junction
        if junction.control != RESERVATION:
            raise InputError(f"its junction has intersection.control: {junction.control}")
        if crossing.manager_id:
            raise InputError(f"{crossing.manager_id} already manages this junction")
        waiting_m = max(
            math.dist(crossing.path(n, crossing.largest).point_m(lane.line_m), centre[:2])
            for n, lane in enumerate(junction.lanes)
        ) + (crossing.largest.length_m / 2 + 1)
        radius_m = max(self._radius_m or waiting_m + _APPROACH_M, waiting_m + 1)
        self._heard_from = (
            centre[:2],
            radius_m - _FIRST_HEARD_M if radius_m > 2 * waiting_m else radius_m,
        )
        self._sensing_m = radius_m + math.dist(centre[:2], owner.location[:2]) + _SENSES_BEYOND_M
        self._screening = Screening(
            owner.judge, crossing, centre, radius_m, self._defences, self._max_age_s, self._capacity
        )
        self._manager = AIMModelManager(crossing, self._max_age_s, self._debug, self._within_call)
        self._tracker = Tracker(owner.perception) if owner.perception.is_noisy else None
        self._owner, self._crossing, crossing.manager_id = owner, crossing, owner.id
        self._state = AIMServerState(self.service_type, owner.id)

    def _seen(self) -> list[Detection]:
        assert self._owner
        if self._tracker:
            return self._tracker.estimates()
        return self._owner.detections(self._sensing_m)

    def _within_call(self) -> list[Detection]:
        centre_m, radius_m = self._heard_from
        return [one for one in self._seen() if math.dist(one.position[:2], centre_m) < radius_m]

    def _within_sight(self, requests: Sequence[Request]) -> Sequence[Request]:
        """One from beyond the sensors' range cannot be checked yet, which makes it no lie."""
        assert self._owner
        own_m, range_m = self._owner.location[:2], self._owner.perception.range_m
        if range_m is None or "sensing" not in self._defences:
            return requests
        return [one for one in requests if math.dist(one.payload.position[:2], own_m) < range_m]

    def process(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        assert self._owner
        now_s, sensed = self._owner.time_s, None
        if self._tracker:
            self._tracker.update(self._owner.detections(self._sensing_m))
        if "sensing" in self._defences:
            sensed = {seen.track: seen for seen in self._seen()}
        requests = self._within_sight(self._observe_requests(messages))
        applicants = self._screening.admit(requests, now_s, sensed or {})
        offers = self._manager.update(applicants, now_s, sensed)
        tracked, reserved = tuple(sorted(applicants)), tuple(sorted(self._manager.reservations))
        self._state = AIMServerState(
            self.service_type,
            self._owner.id,
            tracked,
            reserved,
            len(tracked),
            len(reserved),
            self._screening.refused_count,
        )
        return self._build_responses(offers)

    def _observe_requests(self, messages: Sequence[Message]) -> tuple[Request, ...]:
        return tuple(one for one in messages if isinstance(one.payload, AIMServerRequest))

    def _build_responses(
        self, offers: Sequence[tuple[str, AIMServerResponse]]
    ) -> tuple[Message, ...]:
        own = self._state.owner_id
        return tuple(
            TransportMessage(own, self.service_type, receiver_id, "aim_client", offer)
            for receiver_id, offer in offers
        )

    @property
    def reservations(self) -> Mapping[str, Reservation]:
        return self._manager.reservations

    def get_state(self) -> AIMServerState:
        return self._state

    def on_detach(self) -> None:
        if self._owner:
            self._owner, self._crossing.manager_id = None, ""
