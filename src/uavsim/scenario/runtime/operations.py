"""The runtime's own operations. Front ends import this module, so it must not load Numba."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from uavsim.scenario.runtime.declaration import Run, operation
from uavsim.sim.command import Order
from uavsim.sim.config import SceneConfig
from uavsim.sim.listing import Listing
from uavsim.sim.mirror import Mirror
from uavsim.sim.reports import Frame, Snapshot, Status, StepReport
from uavsim.sim.scenery import Scenery, WorldState
from uavsim.sim.traces import ReplayRequest, ReplayStatus, TraceReport, TraceRequest

if TYPE_CHECKING:
    from uavsim.scenario.runtime.core import Runtime


@operation("reset", "srv/Reset", when="after_step", changes="scene")
def reset(runtime: "Runtime", config: SceneConfig) -> StepReport:
    """Build a new scene from a configuration, paused."""
    return runtime.reset(config)


@operation("restart", "srv/Restart", when="after_step", changes="scene", route="POST /restart")
def restart(runtime: "Runtime") -> StepReport:
    """Reset to the start of the current scene, paused."""
    return runtime.restart()


@operation("step", "srv/Step", when="after_step")
def step(
    runtime: "Runtime", orders: Sequence[Order], /, episode: int = 0, *, now_s: float = 0.0
) -> Run[StepReport]:
    """Apply commands, advance one step and stay paused."""
    return runtime.step(orders, now_s, episode)


@operation("snapshot", "srv/TakeSnapshot", when="after_step", changes="nothing")
def snapshot(runtime: "Runtime") -> Snapshot:
    """The whole state, as bytes."""
    return Snapshot(runtime.snapshot())


@operation("restore", "srv/Restore", when="after_step", changes="scene")
def restore(runtime: "Runtime", snapshot: Snapshot) -> StepReport:
    """Go back to a snapshot, paused."""
    return runtime.restore(snapshot.data)


@operation("play", when="after_step", route="POST /play")
def play(runtime: "Runtime", *, now_s: float = 0.0) -> None:
    """Run the world, and resume automation that an emergency stop halted."""
    runtime.play(now_s)


@operation("unpause", when="after_step")
def unpause(runtime: "Runtime", *, now_s: float = 0.0) -> None:
    """Run the world, without resuming automation that an emergency stop halted."""
    runtime.unpause(now_s)


@operation("pause", route="POST /pause")
def pause(runtime: "Runtime") -> None:
    """Pause the world."""
    runtime.pause()


@operation("set_time_scale", "srv/SetTimeScale", route="POST /time-scale")
def set_time_scale(runtime: "Runtime", time_scale: float) -> Status:
    """Set this episode's simulated seconds per real second. The length of a step stays."""
    runtime.set_time_scale(time_scale)
    return runtime.status()


@operation("emergency_stop", when="at_once", route="POST /emergency-stop")
def emergency_stop(runtime: "Runtime") -> None:
    """Stop every vehicle until the stop is cleared. A reset does not clear it."""
    runtime.signal_stop(True)


@operation("clear_emergency_stop", when="at_once", route="POST /emergency-stop/clear")
def clear_emergency_stop(runtime: "Runtime") -> None:
    """Let new commands drive again. Automation waits for `play` or a step."""
    runtime.signal_stop(False)


@operation("get_status", "srv/GetStatus", when="at_once", changes="nothing", route="GET /health")
def status(runtime: "Runtime") -> Status:
    """Playing or paused, the episode, the tick and the agents."""
    return runtime.status()


@operation("get_listing", "srv/GetListing", changes="nothing", route="GET /contract")
def listing(runtime: "Runtime") -> Listing:
    """The vehicles and tracks that a reset can name."""
    return runtime.catalog.listing()


@operation("observe", "srv/Observe", changes="nothing")
def observe(runtime: "Runtime", agent_id: str) -> StepReport:
    """An agent's observation, without a step."""
    return runtime.observe(agent_id)


@operation("get_scenery", "srv/GetScenery", changes="nothing")
def scenery(runtime: "Runtime") -> Scenery:
    """Geometry, for drawing."""
    return runtime.scenery()


@operation("get_glance", "srv/GetGlance", changes="nothing")
def world_state(runtime: "Runtime", agent_id: str) -> WorldState:
    """Poses, for drawing. It needs no scene."""
    return runtime.world_state(agent_id)


@operation("look", "srv/Look", changes="nothing")
def look(
    runtime: "Runtime",
    agent_id: str,
    mode: str,
    width: int,
    height: int,
    vertical_fov_deg: float = 0.0,
) -> Frame:
    """An RGB24 picture of any size."""
    return runtime.look(agent_id, mode, width, height, vertical_fov_deg)


@operation("drive", "srv/Drive")
def drive(runtime: "Runtime", order: Order, *, now_s: float = 0.0) -> Status:
    """A manual drive command. It ends the agent's autopilot, and expires unless it is renewed."""
    runtime.drive_by_operator(order, now_s)
    return runtime.status()


@operation("take_over", "srv/TakeOver", route="POST /take-over")
def take_over(runtime: "Runtime", agent_id: str = "") -> Status:
    """Keep a vehicle from the automation that drives it, `cmd_vel` included, until `hand_back`."""
    runtime.take_over(agent_id)
    return runtime.status()


@operation("hand_back", "srv/TakeOver", route="POST /hand-back")
def hand_back(runtime: "Runtime", agent_id: str = "") -> Status:
    """Let a vehicle's automation drive it again."""
    runtime.hand_back(agent_id)
    return runtime.status()


@operation("set_accessories", "srv/Drive")
def set_accessories(runtime: "Runtime", order: Order) -> Status:
    """Servos and lamps, from the command's extensions. The current driver keeps control."""
    runtime.set_accessories(order)
    return runtime.status()


@operation("mirror", "msg/MirrorOrder")
def mirror(runtime: "Runtime", agent_id: str, mirror: Mirror) -> None:
    """The pose and appearance of a twin, held until the next message. Only `twin_link` sends it."""
    runtime.mirror(agent_id, mirror)


@operation("read_traces", "srv/ReadTraces")
def read_traces(runtime: "Runtime", request: TraceRequest) -> TraceReport:
    """The commands that vehicles have obeyed since this reader last asked."""
    return runtime.recorders.read(request)


@operation("replay", "srv/Replay")
def replay(runtime: "Runtime", request: ReplayRequest, *, now_s: float = 0.0) -> ReplayStatus:
    """Start, end or ask about a replay of recorded commands."""
    return runtime.player.answer(request, now_s)
