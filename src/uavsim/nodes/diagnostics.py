"""Each node's own status on `/diagnostics`, once a second of real time."""

import resource
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock
from rclpy.node import Node
from std_msgs.msg import Header

from uavsim.errors import describe
from uavsim.nodes.outlet import Outlet

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_PERIOD_S = 1.0


class Diagnosis(NamedTuple):
    level: bytes = OK
    message: str = ""
    values: Mapping[str, object] = MappingProxyType({})


Check = Callable[[], Diagnosis | None]
_checks: list[tuple[Node, Check]] = []


def diagnose(node: Node, check: Check) -> None:
    """Add to the node's status. Of several checks, the worst give the level and the message.

    `check` runs on the node's executor, and only while somebody listens.
    """
    _checks.append((node, check))


def _run(check: Check) -> Diagnosis:
    try:
        return check() or Diagnosis()
    except Exception as error:
        return Diagnosis(ERROR, describe(error))


def _resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


class Reporter:
    def __init__(self, node: Node, clock: Clock) -> None:
        self._node, self._outlet = node, Outlet(node, DiagnosticArray, "/diagnostics")
        self._cpu_s, self._at_s = time.process_time(), time.monotonic()
        node.create_timer(_PERIOD_S, self._report, clock=clock)

    def _cpu_percent(self) -> float:
        """Of one core, since the last call."""
        cpu_s, at_s = self._cpu_s, self._at_s
        self._cpu_s, self._at_s = time.process_time(), time.monotonic()
        return 100 * (self._cpu_s - cpu_s) / (self._at_s - at_s)

    def _report(self) -> None:
        cpu_percent = self._cpu_percent()
        if not self._outlet.is_heard:
            return
        found = [_run(check) for node, check in _checks if node is self._node]
        level = max((each.level for each in found), default=OK)
        messages = [each.message for each in found if each.level == level and each.message]
        values = {
            "cpu_percent": f"{cpu_percent:.1f}",
            "memory_mib": f"{_resident_mib():.0f}",
            **{key: str(value) for each in found for key, value in each.values.items()},
        }
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(messages) or "running",
            hardware_id=self._node.get_namespace(),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._outlet.publish(DiagnosticArray(header=header, status=[status]))
