"""The node `autopilot` on a real KS0223. It reads `robot_link`'s topics, on the wall clock."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String
from uavsim_msgs import msg

from uavsim.autopilot.compatibility import REAL_KS0223, REAL_ROBOT, require_compatible
from uavsim.autopilot.models import open_policy
from uavsim.autopilot.offer import require_offered
from uavsim.autopilot.params import AutopilotParams
from uavsim.autopilot.pilot import Decision, Pilot
from uavsim.autopilot.policy import Policy
from uavsim.autopilot.registry import Registry
from uavsim.autopilot.status import PilotStatus
from uavsim.errors import InputError, UnavailableError, quoted
from uavsim.nodes.answering import serve_trigger
from uavsim.nodes.convert import to_message
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.robot import names
from uavsim.nodes.shell import LATCHED, NEWEST, STEADY_CLOCK, spin_until_signal, words_parameter
from uavsim.params import did_you_mean
from uavsim.robot.arbiter import TOP_SPEED_MPS, TOP_YAW_RATE_RADPS
from uavsim.robot.command_gate import LAPSE_S
from uavsim.robot.protocol import WHEELS
from uavsim.scenario.ros_names import ros_names

_RENEW_S = 0.1
_QUIET_S = 1.5 * LAPSE_S  # `robot_link` takes only what follows a silence for a new run


def _twist_of(decision: Decision) -> Any:
    """Turns are spins on the spot, as the robot's own commands are."""
    left, right = WHEELS[decision.name]
    twist = Twist()
    twist.linear.x = (left + right) / 2 * abs(decision.throttle) * TOP_SPEED_MPS
    twist.angular.z = (right - left) / 2 * TOP_YAW_RATE_RADPS
    return twist


def _open(params: AutopilotParams) -> tuple[Policy, str]:
    """Whoever starts a node may name a file, which a request over HTTP may not."""
    reference = params.model
    if reference.lower().endswith(".onnx"):
        policy, model_id = Policy.load(Path(reference).expanduser()), Path(reference).name
    else:  # the node is nobody's client, so it has no binding
        policy, model_id = open_policy(reference or Registry().choose("", "", REAL_ROBOT) or "")
    require_compatible(reference or model_id, policy.metadata.compatibility, REAL_KS0223)
    given = params.model_dump(by_alias=True, exclude_unset=True)
    require_offered(reference or model_id, policy, {key: str(one) for key, one in given.items()})
    return policy, model_id


def _declare_settings(node: Node) -> None:
    # Blank leaves the interval to the model.
    known, given = AutopilotParams.known_keys(), {"autopilot.loop_interval_s": ""}
    for pair in words_parameter(node, "set", "KEY=VALUE pairs for the autopilot.* parameters."):
        key, equals, value = pair.partition("=")
        if not equals or key not in known:
            hint = did_you_mean(key, known) if equals else ""
            raise InputError(f"set: {quoted(pair)} should be autopilot.KEY=VALUE.{hint}")
        given[key] = value
    for field in AutopilotParams.model_fields.values():
        descriptor = ParameterDescriptor(description=field.description or "", dynamic_typing=True)
        node.declare_parameter(field.alias, given.get(str(field.alias), field.default), descriptor)


class _RobotAutopilot:
    def __init__(self, node: Node, name: str) -> None:
        self._node = node
        self._pilot: Pilot | None = None
        self._timer: Any = None
        self._settings()  # a wrong one is told at start-up
        self._disabled_by = "robot_link has not been heard"
        self._image: Any = None
        self._telemetry: dict[str, float] = {}
        self._image_s = self._telemetry_s = self._driven_s = self._ended_s = -math.inf
        self._decision = Decision()
        self._commands = Outlet(node, Twist, f"{name}/{names.AUTOPILOT_CMD_VEL}", 1)
        self._statuses = Outlet(node, msg.PilotStatus, "autopilot/status", LATCHED)
        self._statuses.publish(to_message(PilotStatus(), msg.PilotStatus))
        for kind, topic, hear, qos in (
            (Image, names.IMAGE, self._on_image, 1),
            (msg.Values, names.TELEMETRY, self._on_telemetry, 1),
            (Twist, names.CMD_VEL, self._on_person, NEWEST),
            (String, names.DISABLED_BY, self._on_state, LATCHED),
        ):
            node.create_subscription(kind, f"{name}/{topic}", hear, qos)
        serve_trigger(node, "autopilot/start", self._start)
        serve_trigger(node, "autopilot/stop", lambda: self.stop("It was stopped."))
        node.create_timer(_RENEW_S, self._renew, clock=STEADY_CLOCK)

    def _settings(self) -> AutopilotParams:
        keys = AutopilotParams.known_keys()
        return AutopilotParams.parse({k: str(self._node.get_parameter(k).value) for k in keys})

    def _on_image(self, image: Any) -> None:
        if image.encoding == "rgb8" and len(image.data) == image.height * image.width * 3 > 0:
            self._image, self._image_s = image, time.monotonic()

    def _on_telemetry(self, values: Any) -> None:
        self._telemetry = dict(zip(values.keys, values.numbers, strict=False))
        self._telemetry_s = time.monotonic()

    def _on_person(self, _twist: Any) -> None:
        self._driven_s = time.monotonic()
        self.stop("A person took over.")

    def _on_state(self, state: Any) -> None:
        self._disabled_by = state.data
        if state.data:
            self.stop(f"The robot was disabled: {state.data}.")

    def _age_s(self, policy: Policy) -> float:
        seen_s = self._image_s if policy.image_size else math.inf
        return time.monotonic() - min(seen_s, self._telemetry_s)

    def _start(self) -> None:
        if self._pilot:
            raise UnavailableError("the autopilot is running already")
        if self._disabled_by:
            raise UnavailableError(f"the robot is disabled: {self._disabled_by}")
        if time.monotonic() - self._driven_s < _QUIET_S:
            raise UnavailableError("a person is driving")
        params = self._settings()
        asked_s = time.monotonic()
        policy, model_id = _open(params)
        if self._age_s(policy) - (time.monotonic() - asked_s) > params.lost_after_s:
            raise UnavailableError("the camera or the add-on is silent; see /diagnostics")
        self._pilot, self._decision = Pilot(policy, params, model_id), Decision()
        self._timer = self._node.create_timer(
            self._pilot.params.loop_interval_s, self._step, clock=STEADY_CLOCK
        )
        self._report(self._pilot)

    def _is_on_air(self) -> bool:
        return time.monotonic() - self._ended_s >= _QUIET_S

    def _step(self) -> None:
        if not ((pilot := self._pilot) and self._is_on_air()):
            return
        image, rgb = self._image, None
        if image:
            rgb = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
        age_s = self._age_s(pilot.policy)
        self._decision = pilot.step(time.monotonic(), rgb, self._telemetry, age_s)
        self._renew()
        self._report(pilot)

    def _renew(self) -> None:
        if self._pilot and self._is_on_air():
            self._commands.publish(_twist_of(self._decision))

    def stop(self, reason: str) -> None:
        if self._pilot:
            self._pilot.stop(reason)
            self._report(self._pilot)

    def _report(self, pilot: Pilot) -> None:
        if not pilot.status.is_running:
            self._commands.publish(Twist())
            self._node.destroy_timer(self._timer)
            self._pilot, self._ended_s = None, time.monotonic()
            self._node.get_logger().info(f"The run has ended. {pilot.status.stop_reason}")
        self._statuses.publish(to_message(pilot.status, msg.PilotStatus))


def run(node: Node) -> None:
    (name,) = ros_names([str(node.get_parameter("agent").value)])
    _declare_settings(node)
    autopilot = _RobotAutopilot(node, name)
    try:
        spin_until_signal(node)
    finally:
        autopilot.stop("The node ended.")
