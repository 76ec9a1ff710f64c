"""A coordinator's state as JSON, for a snapshot or for the process that takes its place."""

from types import SimpleNamespace

from uavsim.control.fleet.coordinator import Coordinator
from uavsim.control.tracking.lateral_controllers import registered_classes
from uavsim.files.object_state import Allowed, Json, load_state, refusing_damage, save_state

_MILESTONE_STRIDE = 0.25  # metres or radians


def stored_classes() -> Allowed:
    return ("uavsim.control", "uavsim.geometry", *registered_classes())


def milestone(coordinator: Coordinator) -> tuple[object, ...]:
    """It changes whenever an earlier checkpoint has become too old for `Coordinator.rejoin`."""
    status, runner, is_own = coordinator.status, coordinator.runner, coordinator.is_own
    amount = coordinator.amount if is_own else None
    stride = None if amount is None else int(amount / _MILESTONE_STRIDE)
    leg = (len(coordinator.valet.actions), bool(runner and runner.unconfirmed), stride)
    progress = (status.step, coordinator.rounds, coordinator.has_begun, *leg)
    return (is_own, coordinator.running or status[:2], coordinator.body.is_loaded, *progress)


def save_coordinator(coordinator: Coordinator, has_own_plan: bool) -> Json:
    """All but its scans. With `has_own_plan`, a new coordinator plans the same mission."""
    steps = None if has_own_plan else [planned.step for planned in coordinator.plan]
    mission = SimpleNamespace(start=coordinator.planned_from, steps=steps)
    allowed, runner = stored_classes(), coordinator.runner if coordinator.running else None
    saved = {
        "mission": save_state(mission, allowed=allowed),
        "state": save_state(coordinator, allowed=allowed),
    }
    return saved | ({"leg": save_state(runner, runner.given(), allowed)} if runner else {})


def load_coordinator(coordinator: Coordinator, saved: Json) -> None:
    """Into a new coordinator of the same fleet."""
    with refusing_damage():
        allowed = stored_classes()
        load_state(mission := SimpleNamespace(), saved["mission"], allowed=allowed)
        if mission.steps is not None:
            coordinator.plan = coordinator.planner.plan(mission.start, mission.steps)
            coordinator.planned_from = mission.start
        load_state(coordinator, saved["state"], allowed=allowed)
        if "leg" in saved:
            leg = coordinator.valet.actions[0]
            runner = coordinator.runner = coordinator.runner_for(leg, coordinator.status.step)  # type: ignore[arg-type]
            load_state(runner, saved["leg"], runner.given(), allowed)
