import logging
import math
from collections.abc import Sequence

from uavsim.behavior.driving.passage import Passage
from uavsim.behavior.framework.message import BROADCAST_OWNER_ID, Message, TransportMessage
from uavsim.behavior.framework.owners import Owner, VehicleManager
from uavsim.behavior.framework.protocol import Capability, CapabilityBindings
from uavsim.behavior.framework.registry import BehaviorServiceRegistry
from uavsim.behavior.located import Localization
from uavsim.behavior.services.aim_client.types import AIMClientState
from uavsim.behavior.services.aim_client.utils import can_be_driven, projected, way_across
from uavsim.behavior.services.aim_server import AIMServerRequest, AIMServerResponse
from uavsim.behavior.services.aim_server.screening import MOST_A_TICK
from uavsim.behavior.services.aim_server.types import AIM_SERVER, ALL_DEFENCES, Defences
from uavsim.behavior.services.movement_controller import (
    MovementControllerRequestMessage,
    movement_request,
)
from uavsim.behavior.services.self_informer import own_localization
from uavsim.errors import InputError

Offer = TransportMessage[AIMServerResponse]

_log = logging.getLogger(__name__)


@BehaviorServiceRegistry.register
class AIMClient:
    service_type = "aim_client"
    payload_types = (AIMServerRequest, AIMServerResponse, MovementControllerRequestMessage)
    unsaved = ("_defences", "_debug", "_path", "_waypoints", "_idle", "_go_on")

    _owner: VehicleManager | None

    def __init__(
        self, priority: int = 20, defences: Defences = ALL_DEFENCES, debug: bool = False
    ) -> None:
        self.priority = priority
        self._defences, self._debug = defences, debug
        self.on_detach()

    @property
    def capability_bindings(self) -> CapabilityBindings:
        return {
            Capability.RESPONSE_OBSERVE: self._observe_responses,
            Capability.COMMAND_SUBMIT: self._build_commands,
            Capability.REQUEST_SUBMIT: self._build_requests,
        }

    def on_attach(self, owner: Owner) -> None:
        if not isinstance(owner, VehicleManager) or "self_informer" not in owner.services:
            raise InputError("it belongs on a vehicle that has a self_informer")
        self._owner, self._path, self._waypoints = owner, owner.path, way_across(owner.path)
        self._idle = self._state = AIMClientState(self.service_type, owner.id)
        self._go_on = (movement_request(owner.id, self.service_type),)

    def process(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        owner = self._owner
        assert owner
        if owner.path is not self._path:  # it has come to another junction
            self._path, self._waypoints = owner.path, way_across(owner.path)
        offers, passage = self._observe_responses(messages), None
        if owner.passage is None:
            self._state = self._idle
            if offers and self._waypoints:
                passage = self._choose(offers, owner)
        commands = self._build_commands(passage)
        return (*commands, *self._build_requests(own_localization(messages, owner.id)))

    def _observe_responses(self, messages: Sequence[Message]) -> tuple[Offer, ...]:
        return tuple([one for one in messages if isinstance(one.payload, AIMServerResponse)])

    def _choose(self, offers: Sequence[Offer], owner: VehicleManager) -> Passage | None:
        if "rate_limit" in self._defences:
            offers = [
                offer
                for place, offer in enumerate(offers)
                if owner.judge(offer, "rate_limit", place < MOST_A_TICK)
            ]
        for offer in reversed(offers):
            if (passage := self._passage(offer, owner)) is None:
                continue
            trajectory, server_id = offer.payload.trajectory, offer.src_owner_id
            self._state = AIMClientState(
                self.service_type, owner.id, trajectory, passage.number, server_id
            )
            if self._debug:
                _log.info("%.2f s: %s got reservation %d", owner.time_s, owner.id, passage.number)
            return passage
        return None

    def _passage(self, message: Offer, owner: VehicleManager) -> Passage | None:
        """None if the offer is refused."""
        offer, defences = message.payload, self._defences
        numbers = (offer.start_s, *(part for point in offer.trajectory for part in point))
        is_usable = len(offer.trajectory) >= 2 and 1e-3 < offer.step_s < 1e3
        if not owner.judge(message, "malformed", is_usable and sum(map(abs, numbers)) < 1e12):
            return None
        if "freshness" in defences:
            is_fresh = offer.start_s <= owner.time_s <= offer.accept_by_s
            if not owner.judge(message, "freshness", is_fresh):
                return None
        is_own = offer.vehicle_id == owner.id
        if "identity" in defences and not owner.judge(message, "identity", is_own):
            return None
        assert owner.path
        places_m, is_on_path = projected(offer, owner.path, owner.along_m)
        accept_by_s = offer.accept_by_s if "freshness" in defences else math.inf
        passage = Passage(offer.reservation, offer.start_s, offer.step_s, places_m, accept_by_s)
        passage = passage._replace(keeps_lookout="sensing" in defences)
        if "plausibility" not in defences:
            return passage._replace(tolerance_m=math.inf)
        is_sound = is_on_path and can_be_driven(places_m, offer.step_s, owner.path, owner.build)
        return passage if owner.judge(message, "plausibility", is_sound) else None

    def _build_commands(self, passage: Passage | None) -> tuple[Message, ...]:
        if passage is None:
            return self._go_on
        return (movement_request(self._state.owner_id, self.service_type, passage=passage),)

    def _build_requests(self, localization: Localization | None) -> tuple[Message, ...]:
        owner = self._owner
        assert owner
        lane = owner.path.lane if owner.path else None
        if not (localization and lane) or owner.along_m > lane.exit_m:
            return ()
        (location, rotation), passage = localization.transform, owner.passage
        time_s = owner.time_s if localization.timestamp_s is None else localization.timestamp_s
        request = AIMServerRequest(
            owner.id,
            location,
            localization.speed_mps,
            rotation.yaw_rad,
            self._waypoints,
            time_s,
            owner.build,
            passage.number if passage else 0,
        )
        return (
            TransportMessage(owner.id, self.service_type, BROADCAST_OWNER_ID, AIM_SERVER, request),
        )

    def get_state(self) -> AIMClientState:
        return self._state

    def on_detach(self) -> None:
        self._owner = None
        self._idle = self._state = AIMClientState(self.service_type, "")
