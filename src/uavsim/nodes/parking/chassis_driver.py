"""The lifecycle node `chassis_driver`: a named robot's drives, or those that a scene emulates."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from uavsim_msgs import msg

from uavsim.chassis.auto_enable import AutoEnabler
from uavsim.chassis.line_clock import LineClock
from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.profile_files import DEFAULT_PROFILE, load_profile, profile_from
from uavsim.control.fleet.params import FleetParams
from uavsim.control.messages import CONTROL_PERIOD_S, EMERGENCY_STOPPED
from uavsim.errors import InputError, UavsimError
from uavsim.files.checkpoint import Checkpoint
from uavsim.files.document import parse_document
from uavsim.nodes.convert import settings_of
from uavsim.nodes.diagnostics import ERROR, OK, WARN, Diagnosis, diagnose
from uavsim.nodes.names import PLANNED_FAULTS_TOPIC, PROFILES_TOPIC, STANDALONE_EPISODE, profile_key
from uavsim.nodes.parking.robot_services import RobotServices
from uavsim.nodes.parking.robot_topics import RobotTopics
from uavsim.nodes.shell import (
    LATCHED,
    STEADY_CLOCK,
    ProcessNode,
    parameter,
    running_node,
    spin_until_signal,
    state_dir,
)
from uavsim.scenario.ros_names import ros_names
from uavsim.sim.config import Settings
from uavsim.sim.records import TICK_S
from uavsim.transport.chassis_links import POLL_PERIOD_S, AdapterLink, BridgeLink, ChassisLink
from uavsim.transport.emulated_link import EmulatedLink

_DIAGNOSTICS_PERIOD_S = 0.5


def _emulated_profile(text: str) -> ChassisProfile:
    """Twice the guarding's life, since a busy simulator runs two ticks between two exchanges."""
    profile = profile_from(parse_document(text.encode(), Path(PROFILES_TOPIC)))
    guarding = profile.guarding.model_copy(update={"life_factor": 2 * profile.guarding.life_factor})
    return profile.model_copy(update={"guarding": guarding})


def _repeating_members(scene: Any) -> list[str]:
    """The names of the robots in fleets whose missions or jobs go on after Play."""
    agent_ids = {
        member.agent_id
        for first in scene.config.fleet
        if FleetParams.parse(settings_of(first.params)).repeats
        for fleet in (first, *first.other_fleets)
        for member in fleet.members
    }
    agents = zip(scene.status.agent_ids, scene.agent_names, strict=True)
    return [name for agent_id, name in agents if agent_id in agent_ids]


class HeldRobots(NamedTuple):
    """The emulated robots that only a person may enable."""

    episode: int
    names: tuple[str, ...]
    emergency_stopped: tuple[str, ...] = ()  # those of them that Play may enable too


class ChassisDriverNode(LifecycleNodeMixin, ProcessNode):  # type: ignore[misc]
    """Configured, it connects and reports. Only while active can its drives be enabled."""

    def __init__(self, name: str, **options: Any) -> None:
        ProcessNode.__init__(self, name, **options)
        LifecycleNodeMixin.__init__(self)
        self._agent = parameter(
            self, "agent", "", "The robot's id. Blank drives the scene's emulated robots."
        )
        self._port = parameter(
            self, "port", "", "The bridge's serial port, or the adapter's channel."
        )
        self._interface = parameter(
            self, "interface", "", "A python-can interface, in place of the bridge."
        )
        self._profile = parameter(self, "profile", DEFAULT_PROFILE, "A file or a shipped name.")
        self.autostart = parameter(self, "autostart", True, "Configure and activate at once.")
        self.failure: UavsimError | None = None
        self._robots: list[RobotTopics] = []
        self._robot_services = RobotServices(self, self._now_s)
        self._auto_enabler = AutoEnabler({})
        self._checkpoint = Checkpoint(state_dir(self), "chassis", HeldRobots)
        self._held = self._checkpoint.read()
        self._ports: dict[str, str] = {}  # of the emulated robots
        self._planned_faults: Settings = {}
        self._profile_texts: Settings = {}
        self._waiting_scene: Any = None  # until its profiles have come
        self._timers_made: list[Any] = []
        self._faults: list[str] = []
        self._cycles = 0
        self._line_clock: LineClock | None = None  # while it drives emulated robots
        self._ticking: Any = None
        self._subscribed: list[Any] = []
        self._episode = 0
        self._active = self._emergency_stop = False
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        diagnose(self, self._diagnosis)

    def on_configure(self, _state: Any) -> Any:
        try:
            if self._agent or self._port:
                self._add(ros_names([self._agent])[0], self._open_named(), STANDALONE_EPISODE)
            else:
                self._subscribed = [
                    self.create_subscription(msg.Scene, "scene", self._on_scene, LATCHED),
                    self.create_subscription(
                        msg.Settings, PLANNED_FAULTS_TOPIC, self._on_planned_faults, LATCHED
                    ),
                    self.create_subscription(
                        msg.Settings, PROFILES_TOPIC, self._on_profiles, LATCHED
                    ),
                ]
        except UavsimError as error:
            self.failure = error
            if not self.autostart:
                self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _state: Any) -> Any:
        self._active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _state: Any) -> Any:
        self._active = False
        self._stop_all("the node was deactivated")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _state: Any) -> Any:
        self._active, self._episode, self._waiting_scene = False, 0, None
        self._close_robots()
        while self._subscribed:
            self.destroy_subscription(self._subscribed.pop())
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _open_named(self) -> ChassisLink:
        if not (self._agent and self._port):
            raise InputError("a real chassis needs both `agent` and `port`")
        profile = load_profile(self._profile)
        if self._interface:
            return AdapterLink(self._interface, self._port, profile)
        return BridgeLink(self._port, profile)

    def _add(self, name: str, link: ChassisLink, episode: int) -> None:
        self._robots.append(
            RobotTopics(
                self,
                name,
                link,
                episode,
                lambda: self._active and not self._emergency_stop,
                self._save_checkpoint,
                self._now_s,
            )
        )
        self._robot_services.follow(self._robots)
        if not self._timers_made:
            works = {_DIAGNOSTICS_PERIOD_S: self._report}
            if self._line_clock:
                self._ticking = self.create_subscription(Clock, "/clock", self._on_clock, 1)
            else:
                works |= {POLL_PERIOD_S: self._poll, CONTROL_PERIOD_S: self._on_timer}
            self._timers_made = [
                self.create_timer(*work, clock=STEADY_CLOCK) for work in works.items()
            ]

    def _now_s(self) -> float:
        return self._line_clock.now_s if self._line_clock else time.monotonic()

    def _stop_all(self, reason: str) -> None:
        for robot in self._robots:
            self._auto_enabler.hold(robot.name)
        self._stop_drivers(reason)

    def _stop_drivers(self, reason: str) -> None:
        for robot in self._robots:
            robot.link.driver.stop(reason, self._now_s())
        self._poll()
        self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        if self._ports:
            held, stopped = self._auto_enabler.held, self._auto_enabler.emergency_stopped
            self._held = HeldRobots(self._episode, tuple(sorted(held)), tuple(sorted(stopped)))
            self._checkpoint.write(self._held)

    def _close_robots(self) -> None:
        self._ports, self._auto_enabler = {}, AutoEnabler({})
        self._stop_all("the driver is shutting down")
        for timer in self._timers_made:
            self.destroy_timer(timer)
        for robot in self._robots:
            robot.close()
        if self._ticking:
            self.destroy_subscription(self._ticking)
        self._robots, self._timers_made, self._ticking = [], [], None
        self._robot_services.follow([])

    def _on_scene(self, scene: Any) -> None:
        self._emergency_stop = scene.status.emergency_stop
        ports = {
            name: port
            for name, port in zip(scene.agent_names, scene.mcu_ports, strict=True)
            if port
        }
        self._waiting_scene = None
        if (scene.status.episode, ports) != (self._episode, self._ports):
            self._close_robots()
            if any(profile_key(scene.status.episode, n) not in self._profile_texts for n in ports):
                self._waiting_scene = scene
                return
            self._episode, self._ports, before = scene.status.episode, ports, self._held
            self._line_clock = LineClock(time.monotonic())
            for name, port in ports.items():
                self._add_emulated(name, port)
            drivers = {robot.name: robot.link.driver for robot in self._robots}
            if before and before.episode == self._episode:
                self._auto_enabler = AutoEnabler(drivers, before.names, before.emergency_stopped)
            else:
                self._auto_enabler = AutoEnabler(drivers)
            for robot in self._robots:
                robot.auto_enabler = self._auto_enabler
            self._save_checkpoint()
        if self._emergency_stop:
            self._auto_enabler.hold_for_emergency_stop()
            self._stop_drivers(EMERGENCY_STOPPED)
        elif self._auto_enabler.emergency_stopped and not scene.status.automation_held:
            self._auto_enabler.undo_emergency_stop(
                _repeating_members(scene), self._faults_by_name()
            )
            self._save_checkpoint()

    def _faults_by_name(self) -> dict[str, str]:
        planned = self._planned_faults
        return {name: planned[port] for name, port in self._ports.items() if port in planned}

    def _on_planned_faults(self, message: Any) -> None:
        self._planned_faults = settings_of(message)

    def _on_profiles(self, message: Any) -> None:
        self._profile_texts = settings_of(message)
        if self._waiting_scene:
            self._on_scene(self._waiting_scene)

    def _add_emulated(self, name: str, port: str) -> None:
        try:
            profile = _emulated_profile(self._profile_texts[profile_key(self._episode, name)])
            self._add(name, EmulatedLink(port, profile), self._episode)
        except UavsimError as error:
            self.get_logger().error(f"{name}: {error}")

    def _poll(self) -> None:
        for robot in self._robots:
            robot.link.poll(self._now_s())

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg())

    def _on_timer(self) -> None:
        self._poll()
        self._cycles += 1
        self._cycle(self._cycles, 0.0)

    def _on_clock(self, message: Any) -> None:
        clock, tick = (
            self._line_clock,
            round((message.clock.sec + message.clock.nanosec / 1e9) / TICK_S),
        )
        if clock and clock.follow(tick * TICK_S):
            if self._active:
                self._revive()
            self._poll()
            if abs(tick - self._cycles) >= round(CONTROL_PERIOD_S / TICK_S):
                self._cycles = tick
                self._cycle(tick, tick * TICK_S - clock.now_s)

    def _cycle(self, tick: int, offset_s: float) -> None:
        if self._ports and self._active:
            self._revive()
        header = self._header()
        for robot in self._robots:
            robot.publish_cycle(header, tick, offset_s)
        faults = [
            f"{robot.name}: {fault}"
            for robot in self._robots
            if not robot.is_away and (fault := robot.link.driver.status().fault)
        ]
        if new := [fault for fault in faults if fault not in self._faults]:
            self.get_logger().error("; ".join(new))
            self._report()
        self._faults = faults

    def _revive(self) -> None:
        stalls = self._auto_enabler.stalls
        self._auto_enabler.update(self._now_s(), self._faults_by_name())
        self._save_checkpoint()
        if self._auto_enabler.stalls > stalls:
            cause = max(robot.link.driver.status().fault for robot in self._robots)
            self.get_logger().warning(
                f"the emulated robots have stopped, and will be enabled again: {cause}",
                throttle_duration_sec=5.0,
            )

    def _diagnosis(self) -> Diagnosis:
        """Each robot has a status of its own too."""
        found = [(robot.name, robot.diagnosis()) for robot in self._robots]
        values = {"robots": len(found), "stalls": self._auto_enabler.stalls}
        if unopened := self._ports.keys() - dict(found).keys():
            return Diagnosis(ERROR, f"no port to {', '.join(sorted(unopened))}", values)
        if not self._active:
            return Diagnosis(WARN, "not active", values)
        message = "; ".join(f"{name} {status.message}" for name, status in found)
        level = max((status.level for _, status in found), default=OK)
        return Diagnosis(level, message or "the scene has no emulated chassis", values)

    def _report(self) -> None:
        header = self._header()
        self._diagnostics.publish(
            DiagnosticArray(header=header, status=[robot.diagnosis() for robot in self._robots])
        )
        for robot in self._robots:
            robot.publish_battery(header)


def main() -> None:
    with running_node("chassis_driver", ChassisDriverNode) as node:
        if node.autostart:
            node.trigger_configure()
            if node.failure:
                raise node.failure
            node.trigger_activate()
        try:
            spin_until_signal(node)
        finally:
            node.on_cleanup(None)
