"""The picked vehicle: its camera and its telemetry."""

import math
import time
from collections.abc import Callable
from urllib.parse import urlencode

import orjson
from nicegui import ui

from uavsim.console.feeds import on_the_road
from uavsim.console.live.connect import connect_button
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    Badge,
    Card,
    EmptyState,
    LivePlot,
    Stat,
    SteadySelect,
    box,
    button,
    columns,
)
from uavsim.operator.backends.base import SIMULATION
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json
from uavsim.operator.sessions import Target
from uavsim.scenario.runtime import operations
from uavsim.sim.camera import MODES
from uavsim.sim.descriptors import RANGE_KEY
from uavsim.sim.scenery import POOL_PREFIX

_VIEWS = {"": "Own"} | {mode: mode.replace("_", " ").capitalize() for mode in MODES}
_REFRESH_S = 0.25
_MOST_ROAD_USERS = 20  # in the list. A click in the world picks any other
_PLOTS = (("Speed", "m/s"), ("Turning left", "°/s"), ("Range ahead", "m"))
_POSE = (("East", "m"), ("North", "m"), ("Right of north", "°"))
# Label, unit and key. Each shows only while the vehicle reports it.
_STATS = (
    ("Height", "m", "sensor.altimeter.m"),
    ("Battery", "V", "power.battery.voltage_v"),
    ("Steering", "°", "steering.angle_deg"),
    ("Waypoints left", "", "route.remaining_waypoints"),
    ("Collisions", "", "collision.count"),
    ("Landed", "", "drone.landed"),
    ("Crashed", "", "drone.crashed"),
    ("Driven by", "", "control.source"),
)


def number_in(flat: dict[str, str], key: str) -> float | None:
    try:
        number = float(flat[key])
    except (KeyError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _pose_in(wire: Json) -> tuple[float, float, float]:
    x, y, z, w = (wire["rotation"][part] for part in "xyzw")
    yaw_rad = math.atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y))
    return wire["position"]["x"], wire["position"]["z"], math.degrees(yaw_rad)


class _Camera(ui.element, component="../static/camera.js"):
    pass


class VehicleCard(Card):
    def __init__(self, tab: Tab, connect: Callable[[], object]) -> None:
        super().__init__()
        self._tab = tab
        self._agent_ids: list[str] = []
        self._road_users: list[str] = []
        with self.header:
            self._agents = SteadySelect("Vehicle").classes("flex-1 basis-28")
            self._agents.on_value_change(lambda event: self.pick(event.value))
            if tab.on_own_runtime:
                view = ui.select(_VIEWS, label="Camera", value=tab.session.camera_mode)
                view.props("dense outlined options-dense").classes("w-32")
                view.on_value_change(lambda event: setattr(tab.session, "camera_mode", event.value))
            else:
                connect_button(connect)
                leave = button("Disconnect", tab.action(tab.connect, SIMULATION, Target()))
                leave.props("dense padding='4px 8px' title=\"Go back to this server's simulator\"")
        with self:
            self._problem = Badge().classes("whitespace-normal")
            query = urlencode({"client": tab.client_id, "mode": tab.runtime_mode})
            self._camera = _Camera()
            self._camera.props["source"] = f"/console/camera?{query}"
            hint = "The camera shows a car of the traffic as soon as one arrives."
            self._nobody = EmptyState("no_transfer", "No vehicle is on the road", hint)
            self._nobody.classes("aspect-[4/3]").visible = False
            tab.every(2 * _REFRESH_S, self._refresh)

    def pick(self, agent_id: str | None) -> None:
        if agent_id and self._agent_ids and agent_id in (*self._agent_ids, *self._road_users):
            if agent_id not in self._agent_ids:
                self._agent_ids = [*self._agent_ids, agent_id]
                self._agents.set_options({each: each for each in self._agent_ids})
            session, self._tab.has_stand_in = self._tab.session, False
            session.control_agent_id = session.camera_agent_id = self._agents.value = agent_id

    async def _refresh(self) -> None:
        tab, backend = self._tab, self._tab.session.require_backend()
        silence = "" if backend.is_heard else "Neither pictures nor readings are arriving."
        self._problem.set(backend.health.last_error or silence, "bad")
        if isinstance(backend, Simulator):
            health = await backend.runtime_health()
            agent_ids, primary = list(health["activeAgentIds"]), health["activeAgentId"]
        else:
            agent_ids = [primary := await backend.agent("")]
        session, road_users = tab.session, list[str]()
        if tab.on_own_runtime and any(each.startswith(POOL_PREFIX) for each in agent_ids):
            world_state = await tab.link.call(operations.world_state, "")
            agent_ids, road_users = on_the_road(agent_ids, world_state)
        self._road_users, picked = road_users, session.control_agent_id
        agent_ids += [
            each
            for place, each in enumerate(road_users)
            if place < _MOST_ROAD_USERS or each == picked
        ]
        self._camera.visible, self._nobody.visible = bool(agent_ids), not agent_ids
        if session.control_agent_id not in agent_ids:
            if picked in self._agent_ids and not tab.has_stand_in:
                tab.tell(f"{picked} has left the scene.")
            tab.has_stand_in = tab.on_own_runtime and primary.startswith(POOL_PREFIX)
            stand_in = agent_ids[-1] if agent_ids and tab.has_stand_in else ""
            session.control_agent_id = session.camera_agent_id = stand_in
        chosen = session.control_agent_id or (primary if agent_ids else "")
        self._agent_ids = []  # showing the primary agent is not picking it
        self._agents.offer({each: each for each in agent_ids}, chosen or None)
        self._agent_ids = agent_ids


class TelemetryCard(Card):
    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self._tab = tab
        self._shown: object = None
        self._agent_id = ""
        self.props("aria-label=Telemetry")
        with self:
            self._nothing = EmptyState(
                "sensors_off",
                "No telemetry is arriving",
                "It shows here when the vehicle sends any.",
            )
            with box("stack gap-2") as self._body:
                with columns(200).classes("gap-x-5"):
                    self._plots = [LivePlot([name], unit, height_px=84) for name, unit in _PLOTS]
                with columns(120):
                    self._pose = [Stat(*named) for named in _POSE]
                    self._stats = {key: Stat(label, unit) for label, unit, key in _STATS}
                with ui.expansion("All readings").props("dense").classes("muted") as self._all:
                    self._readings = ui.label().classes("mono whitespace-pre-wrap")
            self._body.visible = False
            tab.every(_REFRESH_S, self._refresh)

    def _refresh(self) -> None:
        telemetry = self._tab.telemetry
        self._body.visible, self._nothing.visible = bool(telemetry), not telemetry
        if not telemetry or telemetry is self._shown:
            return
        self._shown, flat = telemetry, telemetry["flat"]
        speed_mps = turn_degps = None  # a real robot has no odometry
        for stat in self._pose:
            stat.visible = not self._tab.on_robot
        if not self._tab.on_robot:
            state = orjson.loads(telemetry["rawJson"])
            # On the wire, clockwise is positive.
            speed_mps, turn_degps = state["speed"], -math.degrees(state["angularVelocity"]["y"])
            for stat, figure in zip(self._pose, _pose_in(state["pose"]), strict=True):
                stat.set(float(figure))
        time_s = number_in(flat, "sim.time_s")
        is_another = flat.get("agent.id", "") != self._agent_id
        self._agent_id = flat.get("agent.id", "")
        for plot, value in zip(
            self._plots, (speed_mps, turn_degps, number_in(flat, RANGE_KEY)), strict=True
        ):
            plot.visible = value is not None
            if is_another:
                plot.wipe()
            if value is not None:
                plot.add(time.monotonic() if time_s is None else time_s, round(value, 3))
        for (_, unit, key), stat in zip(_STATS, self._stats.values(), strict=True):
            stat.visible = key in flat
            words = flat.get(key, "").replace("_", " ")
            stat.set(number_in(flat, key) if unit else words, digits=1)
        if self._all.value:
            self._readings.text = "\n".join(f"{key}: {text}" for key, text in sorted(flat.items()))
