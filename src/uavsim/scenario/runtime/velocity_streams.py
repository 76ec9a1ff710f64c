"""Telling a fresh `cmd_vel` from one that has kept coming through an emergency stop."""

from uavsim.geometry.pose import Twist

STREAM_GAP_S = 1.2  # `ros2 topic pub` sends once a second by default


class VelocityStreams:
    """A stream is an agent's run of commands to move. A gap or a zero command ends it."""

    def __init__(self) -> None:
        self._streams: dict[str, tuple[float, int | None]] = {}

    def is_fresh(self, agent_id: str, twist: Twist, now_s: float, stops: int | None) -> bool:
        """Note a command. `stops` counts the emergency stops so far, and is None during one."""
        self._streams = {name: one for name, one in self._streams.items() if one[0] > now_s}
        _, stops_at_start = self._streams.pop(agent_id, (0.0, stops))
        if not any(twist):
            return True
        self._streams[agent_id] = now_s + STREAM_GAP_S, stops_at_start
        return stops is not None and stops_at_start == stops
