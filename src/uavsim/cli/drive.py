"""`rusim reset`, `rusim step` and `rusim time-scale`."""

import math
from typing import Annotated

import typer

from uavsim.cli.output import AsJson, print_facts, print_json, wants_json
from uavsim.cli.remote import RESET_S, BaseUrl, Json, ask
from uavsim.errors import InputError


def print_result(result: Json, as_json: bool | None) -> None:
    """A reply to a reset or a step."""
    if wants_json(as_json):
        print_json(result)
        return
    state, frame = result["state"], result["frame"]
    position = state["pose"]["position"]
    size = f"{frame['width']}x{frame['height']} {frame['format']}"
    print_facts(
        {
            "agent": result["activeAgentId"],
            "vehicle": result["activeVehicleId"],
            "position": "  ".join(f"{axis} {position[axis]:.3f}" for axis in "xyz") + " m",
            "speed": f"{state['speed']:.3f} m/s",
            "reward": f"{result['reward']:.4f}",
            "done": result["done"],
            "frame": size if frame["dataBase64"] else "none",
            "info": [f"{pair['key']} = {pair['value']}" for pair in result["info"]],
        }
    )


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise InputError(f"a number should be finite, not {number}")
    return number


def reset(
    track_id: Annotated[str, typer.Option(help="By default the catalog's first.")] = "",
    vehicle_id: Annotated[str, typer.Option(help="By default the catalog's first.")] = "",
    seed: Annotated[int, typer.Option(help="Decides every random draw.")] = 0,
    time_scale: Annotated[float, typer.Option(help="A step lasts 0.03 s times this.")] = 1.0,
    base_url: BaseUrl = None,
    as_json: AsJson = None,
) -> None:
    """Give a running runtime a new scene, paused.

    Example: rusim reset --track-id track.cardboard_maze.v1 --seed 7
    """
    body = {
        "seed": seed,
        "timeScale": _finite(time_scale),
        "selectedTrackId": track_id,
        "selectedVehicleId": vehicle_id,
    }
    print_result(ask(base_url, "/reset", body, RESET_S), as_json)


def step(
    throttle: Annotated[float, typer.Option(min=-1, max=1, help="Negative is back.")] = 0.0,
    steer: Annotated[float, typer.Option(min=-1, max=1, help="Positive is right.")] = 0.0,
    brake: Annotated[float, typer.Option(min=0, max=1, help="1 is full.")] = 0.0,
    agent_id: Annotated[str, typer.Option(help="By default the primary agent.")] = "",
    vehicle_id: Annotated[str, typer.Option(help="Picks the agent by its vehicle.")] = "",
    base_url: BaseUrl = None,
    as_json: AsJson = None,
) -> None:
    """Apply a command to a running runtime, and advance it by one step.

    Example: rusim step --throttle 0.6 --steer -0.2
    """
    body = {
        "throttle": _finite(throttle),
        "steer": _finite(steer),
        "brake": _finite(brake),
        "targetAgentId": agent_id,
        "targetVehicleId": vehicle_id,
    }
    print_result(ask(base_url, "/step", body, RESET_S), as_json)


def set_time_scale(
    time_scale: Annotated[float, typer.Argument(help="Simulated seconds per real second.")],
    base_url: BaseUrl = None,
) -> None:
    """Set how fast a running runtime plays its episode. A paused world stays paused.

    Example: rusim time-scale 4
    """
    ask(base_url, "/time-scale", {"timeScale": _finite(time_scale)}, RESET_S)
