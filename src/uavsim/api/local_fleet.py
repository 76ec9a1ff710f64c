"""The fleet of a runtime in this process."""

from collections.abc import Sequence

from uavsim.api.runtime_thread import RuntimeThread, on_runtime_thread
from uavsim.chassis.driver import ChassisDriver
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.picture import FleetPicture, fleet_picture
from uavsim.errors import InputError
from uavsim.parking.faults import inject
from uavsim.parking.link import Fault, no_drives
from uavsim.parking.participant import LocalFleet
from uavsim.scenario.runtime.core import Runtime
from uavsim.sim.records import TICKS_PER_S


class LocalFleetLink:
    def __init__(self, runtime: Runtime, thread: RuntimeThread) -> None:
        self.thread = thread
        self._runtime = runtime

    @on_runtime_thread
    def look(self) -> FleetPicture:
        scene = self._runtime.scene
        if not (scene and (config := scene.config.fleet) and (fleet := scene.drivers.local_fleet)):
            return FleetPicture()
        has_drives = scene.find(config.members[0].agent_id) in scene.chassis
        return fleet_picture(fleet.coordinator, scene.episode, bool(config.mission), has_drives)

    @on_runtime_thread
    def run(self, steps: Sequence[MissionStep]) -> None:
        fleet, scene = self._fleet(), self._runtime.require_scene()
        fleet.coordinator.note_stop(self._runtime.emergency_stop, self._runtime.automation_held)
        fleet.coordinator.start(steps)
        # The score is of the scenario's own plan, and would read this one's steps into it.
        if scene.score and scene.score.watch in fleet.watchers:
            fleet.watchers.remove(scene.score.watch)

    @on_runtime_thread
    def cancel(self) -> None:
        if (scene := self._runtime.scene) and (fleet := scene.drivers.local_fleet):
            fleet.coordinator.cancel()

    @on_runtime_thread
    def reinitialise(self) -> None:
        for estimator in self._fleet().estimators.values():
            estimator.reinitialise()

    @on_runtime_thread
    def inject(self, fault: Fault) -> None:
        inject(self._runtime.require_scene(), fault)

    @on_runtime_thread
    def clear_fault(self, agent_id: str) -> None:
        driver, now_s = self._driver(agent_id)
        driver.clear_fault(now_s)

    @on_runtime_thread
    def enable(self, agent_id: str) -> None:
        driver, now_s = self._driver(agent_id)
        if self._runtime.emergency_stop:
            raise InputError("The emergency stop is latched. Clear it first.")
        if obstacle := driver.enable(now_s):
            raise InputError(obstacle)

    def _fleet(self) -> LocalFleet:
        if not ((scene := self._runtime.scene) and (fleet := scene.drivers.local_fleet)):
            raise InputError("the scene has no fleet")
        return fleet

    def _driver(self, agent_id: str) -> tuple[ChassisDriver, float]:
        scene = self._runtime.require_scene()
        chassis = scene.chassis.get(scene.drivers.index_of.get(agent_id, -1))
        if not (chassis and chassis.host):
            raise no_drives(agent_id)
        return chassis.host.driver, scene.tick / TICKS_PER_S
