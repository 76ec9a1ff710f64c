"""The routes that find runtimes and choose their scenes."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field

from uavsim.api.json_io import reply
from uavsim.api.operator.common import Addressed, Asked, Port, Routes
from uavsim.errors import InputError, quoted
from uavsim.operator import Operator
from uavsim.operator.addresses import find_runtimes, is_own, split_address
from uavsim.operator.backends.base import SIMULATION
from uavsim.operator.backends.own_runtime import OwnRuntime
from uavsim.operator.backends.simulator import Simulator
from uavsim.operator.events import Json
from uavsim.operator.scenarios import library as scenarios
from uavsim.operator.selection import Selection
from uavsim.operator.session import Session
from uavsim.params import any_case
from uavsim.sim.camera import MODES, ModeName
from uavsim.sim.config import SEED_LIMIT, AgentConfig, SceneConfig

MOST_PROBED_PORTS = 16
_MAZE_KEYS = ("length_cells", "corridor_width_m", "left_turns", "right_turns", "wall_height_m")


class Where(Addressed):
    host: str = Field("", description="Blank is the session's runtime, else this server's.")
    port: Port = None


class ListedAgent(Asked):
    agent_id: str = ""
    vehicle_id: str = ""
    is_primary: bool = False


class SceneChoice(Addressed):
    track_id: str | None = None
    vehicle_id: str | None = None
    camera_mode: Annotated[ModeName, any_case(*MODES)] | None = None
    agents: list[dict[str, Any]] | None = Field(
        None, max_length=1000, description="Each with `agentId`, `vehicleId` and `isPrimary`."
    )
    apply_immediately: bool = Field(True, description="Else it waits for a choice that is applied.")
    collisions_enabled: bool | None = None
    see_each_other: bool | None = None

    def selection(self) -> Selection:
        listed = map(ListedAgent.of, self.agents or ())
        agents = tuple(AgentConfig(a.agent_id, a.vehicle_id, a.is_primary) for a in listed)
        chosen = None if self.agents is None else agents
        return Selection(
            self.track_id, self.vehicle_id, chosen, self.collisions_enabled, self.see_each_other
        )


class AgentChoice(Addressed):
    control_agent_id: str = Field("", description="Whom commands go to. Blank leaves it as it is.")
    camera_agent_id: str = Field("", description="Whose camera is shown.")


class Search(Asked):
    host: str = "127.0.0.1"
    port_from: int = Field(8000, ge=1, le=65535)
    port_to: Port = Field(None, description="7 more than `portFrom`, and at most 15 more.")


class Load(Addressed):
    file_path: str = Field(description="A `filePath` or a `fileName` of the list.")
    seed: int | None = Field(None, description="Replaces the file's.")


class MazeRequest(Addressed):
    seed: int = Field(42, ge=-SEED_LIMIT, lt=SEED_LIMIT)
    length_cells: int = 8
    corridor_width_m: float = 0.6
    left_turns: int = 2
    right_turns: int = 2
    wall_height_m: float = 0.25
    time_scale: float = 1.0
    vehicle_id: str = "vehicle.ks0223.v1"
    agent_id: str = "ego"
    camera_profile: str = Field("", description="performance, balanced, high or ultra")

    def scene(self) -> SceneConfig:
        return scenarios.maze(
            self.seed,
            {key: getattr(self, key) for key in _MAZE_KEYS},
            self.vehicle_id,
            self.agent_id,
            self.time_scale,
            {"camera.profile": self.camera_profile} if self.camera_profile else {},
        )


async def _catalog(session: Session, simulator: Simulator) -> Json:
    health, contract = await simulator.runtime_health(), await simulator.contract()
    names = {entry["deviceId"]: entry["displayName"] for entry in contract["availableVehicles"]}
    tracks = {entry["trackId"]: entry["displayName"] for entry in contract["availableTracks"]}
    primary, has_views = health["activeAgentId"], isinstance(simulator, OwnRuntime)
    agents = zip(health["activeAgentIds"], health["activeVehicleIds"], strict=False)
    return {
        "selectedTrackId": session.selection.track_id or health["activeTrackId"],
        "selectedVehicleId": session.selection.vehicle_id or health["activeVehicleId"],
        "selectedCameraMode": (has_views and session.camera_mode) or "driver",
        "selectedControlAgentId": session.control_agent_id or primary,
        "selectedCameraAgentId": session.camera_agent_id or primary,
        "tracks": [{"id": key, "displayName": name} for key, name in tracks.items()],
        "vehicles": [{"id": key, "displayName": name} for key, name in names.items()],
        "agents": [
            {
                "agentId": agent_id,
                "vehicleId": vehicle_id,
                "displayName": names.get(vehicle_id, vehicle_id),
                "isPrimary": agent_id == primary,
            }
            for agent_id, vehicle_id in agents
        ],
    }


def _check_listed(catalog: Json, selection: Selection) -> None:
    vehicle_ids = [selection.vehicle_id, *(agent.vehicle_id for agent in selection.agents or ())]
    for kind, chosen in (("track", [selection.track_id]), ("vehicle", vehicle_ids)):
        for unknown in set(filter(None, chosen)) - {entry["id"] for entry in catalog[f"{kind}s"]}:
            raise InputError(f"Unknown {kind} id: {quoted(unknown)}.")


def router(operator: Operator) -> APIRouter:
    routes, sessions = Routes(operator, "Scenes"), operator.sessions

    def session_of(asked: Addressed) -> Session:
        return sessions.resolve(asked.client_id, asked.runtime_mode or SIMULATION)

    @routes.reading("GET", "/unity/runtime-catalog")
    async def runtime_catalog(asked: Where) -> Json:
        """The runtime's tracks, vehicles and agents, and which are selected."""
        session = session_of(asked)
        async with sessions.simulator(session, asked.host, asked.port) as simulator:
            return await _catalog(session, simulator)

    @routes.reading("POST", "/unity/runtime-selection", cameraMode="chase")
    async def runtime_selection(asked: SceneChoice) -> Json:
        """Choose a scene, which resets the runtime, or only this session's view of it."""
        session = sessions.keep(session_of(asked))
        selection = asked.selection().over(session.selection)
        async with sessions.simulator(session) as simulator:
            _check_listed(await _catalog(session, simulator), selection)
            if asked.apply_immediately and selection != Selection():
                await sessions.reset(simulator, selection.scene(await simulator.runtime_health()))
                selection = Selection()
            session.selection = selection
            session.camera_mode = asked.camera_mode or session.camera_mode
            return await _catalog(session, simulator)

    @routes.reading("POST", "/unity/client-selection", controlAgentId="ego")
    async def client_selection(asked: AgentChoice) -> Json:
        """Choose the agents that this session drives and watches."""
        session = sessions.keep(session_of(asked))
        async with sessions.simulator(session) as simulator:
            for agent_id in filter(None, (asked.control_agent_id, asked.camera_agent_id)):
                await simulator.agent(agent_id)
            session.control_agent_id = asked.control_agent_id or session.control_agent_id
            session.camera_agent_id = asked.camera_agent_id or session.camera_agent_id
            return await _catalog(session, simulator)

    @routes.reading("GET", "/unity/discover")
    async def discover(asked: Search) -> Json:
        """Look for runtimes on at most 16 ports of one host."""
        from uavsim.operator.backends.runtime_client import TokenError, probe

        host, named_port = split_address(asked.host or "127.0.0.1")
        first = named_port or asked.port_from
        last = min(asked.port_to or first + 7, first + MOST_PROBED_PORTS - 1, 65535)
        if last < first:
            raise InputError(f"portTo: should be at least portFrom, {first}, not {last}")

        async def health_at(port: int) -> Json | None:
            if not is_own(host, port, sessions.address):
                try:
                    return await probe(host, port)
                except TokenError:  # this server's own is never sent
                    return None
            async with sessions.simulator(None) as own:  # which needs no token
                return await own.runtime_health()

        return await find_runtimes(host, first, last, health_at)

    @routes.get("/scenarios")
    async def list_scenarios() -> Response:
        """The user's scenario files, then the shipped ones."""
        items = await asyncio.to_thread(scenarios.listing)
        folder = str(scenarios.user_folder())
        return reply({"scenariosDir": folder, "count": len(items), "items": items})

    @routes.reading("POST", "/scenarios/load", filePath="maze.yaml")
    async def load_scenario(asked: Load) -> Json:
        """Reset the runtime to a scenario, paused. The reply is that of the runtime's `/reset`."""
        scenario = await asyncio.to_thread(scenarios.load, asked.file_path, asked.seed)
        async with asked.simulator(operator) as simulator:
            result = await scenarios.start(sessions, simulator, scenario)
        return result | {"warnings": scenario.warnings}

    @routes.reading("POST", "/scenarios/maze/generate", seed=7, lengthCells=12)
    async def generate_maze(asked: MazeRequest) -> Json:
        """Reset the runtime to a new maze, paused."""
        maze = asked.model_dump(by_alias=True, exclude=set(Addressed.model_fields))
        async with asked.simulator(operator) as simulator:
            return {"maze": maze, "reset": await sessions.reset(simulator, asked.scene())}

    return routes
