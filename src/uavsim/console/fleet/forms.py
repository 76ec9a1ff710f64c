"""The Fleet page's forms: one step to drive, and faults to inject."""

import math
from typing import Any, NamedTuple

from nicegui import ui

from uavsim.console.subsystem_page import choice, number_field, play_scenario
from uavsim.console.tab import Tab
from uavsim.console.widgets import (
    Card,
    SteadySelect,
    button,
    columns,
    in_form_words,
    row,
    sentences,
)
from uavsim.control.fleet.mission import USUAL_SPEED_MPS, MissionStep
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.planning.garage import Bay
from uavsim.errors import InputError
from uavsim.geometry.planar import Pose2D
from uavsim.geometry.wire import yaw_from_wire
from uavsim.operator import parking
from uavsim.parking.operations import (
    DRIVE_FAULT,
    LOCALISATION_JUMP,
    LOCALISATION_RESTORED,
    Fault,
    inject_fault,
)

_WITH_DRIVES = "parking-fleet-mcu"
_ALL = " "  # no agent's id


class _Figure(NamedTuple):
    label: str
    unit: str
    value: float
    step: float


class _Move(NamedTuple):
    label: str
    kind: str
    fields: tuple[str, ...] = ()


_PLACE = ("east_m", "north_m", "yaw_deg")
_FIGURES = {  # by the step's field, or the part of its `to_pose`
    "length_m": _Figure("Length", "m", 1.0, 0.5),
    "offset_m": _Figure("To the left", "m", 0.0, 0.1),
    "radius_m": _Figure("Radius", "m", 6.0, 0.5),
    "turn_rad": _Figure("Turn left", "°", 30.0, 5),
    "beta_rad": _Figure("Left of the nose", "°", 90.0, 5),
    "east_m": _Figure("East", "m", 0.0, 0.5),
    "north_m": _Figure("North", "m", 0.0, 0.5),
    "yaw_deg": _Figure("Right of north", "°", 90.0, 5),
    "speed_mps": _Figure("Speed", "m/s", USUAL_SPEED_MPS, 0.1),
}
_MOVES = {
    "drive": _Move("Drive", "drive", ("length_m", "offset_m", "speed_mps")),
    "arc": _Move("Arc", "drive", ("radius_m", "turn_rad", "speed_mps")),
    "crab": _Move("Crab", "drive", ("length_m", "beta_rad", "speed_mps")),
    "spin": _Move("Spin", "spin", ("turn_rad",)),
    "clamp": _Move("Clamp", "clamp"),
    "release": _Move("Release", "release"),
    "goto_bay": _Move("Go to a bay", "goto", ("to_bay", "speed_mps")),
    "goto_place": _Move("Go to a place", "goto", (*_PLACE, "speed_mps")),
    "move": _Move("Move a car", "move", ("from_bay", "to_bay", "speed_mps")),
}
_BAYS = {"from_bay": "From bay", "to_bay": "To bay"}
_LABELS = {name: one.label for name, one in _FIGURES.items()} | _BAYS
_LABELS |= {"to_pose": "East and North"}
_ALWAYS = "It starts where the fleet stands, and goes on if you close this tab"
_HINTS = {
    "drive": "A negative speed reverses.",
    "goto": "It plans its own route.",
    "move": "It does not wait in the queue of jobs.",
}


def _number(field: ui.number) -> float:
    if field.value is None:
        raise InputError(f"{field.label}: enter a number.")
    return float(field.value)


class BayChoice(SteadySelect):
    """It begins with none chosen. Typing goes to a bay in the list, and leaves no text."""

    def __init__(self, tab: Tab, label: str, form: str) -> None:
        super().__init__(label)
        key = f"{form} {label}"
        self._left = tab.memory.get(key)
        self.on_value_change(lambda event: tab.memory.put(key, event.value))

    @property
    def bay_id(self) -> str:
        if self.value is None:
            raise InputError(f"{self.label}: choose one.")
        return str(self.value)

    def show(self, bays: tuple[Bay, ...]) -> None:
        options = {one.id: f"{one.id} ({'occupied' if one.occupied else 'free'})" for one in bays}
        wanted, self._left = self.value or self._left, None
        self.offer(options, wanted if wanted in options else None)


class StepForm:
    def __init__(self, tab: Tab, fleet: str) -> None:
        self._tab, self._fleet, self._has_pose = tab, fleet, False
        with Card("Run a step", "route"):
            with columns(130):
                self._move = choice("Step", {key: move.label for key, move in _MOVES.items()})
                tab.memory.keep(self._move, "step")
                self._bays = {name: BayChoice(tab, label, "step") for name, label in _BAYS.items()}
                self._figures = {
                    name: number_field(tab, one.label, one.value, one.unit, one.step)
                    for name, one in _FIGURES.items()
                }
            with row():
                button("Run", tab.action(self._run), "play_arrow", main=True)
                self._hint = ui.label().classes("muted")
        self._move.on_value_change(self._show_fields)
        self._show_fields()

    def show(self, bays: tuple[Bay, ...], has_pose: bool) -> None:
        self._has_pose = has_pose
        for field in self._bays.values():
            field.show(bays)

    def _show_fields(self) -> None:
        move = _MOVES[self._move.value]
        for name, field in (*self._bays.items(), *self._figures.items()):
            field.visible = name in move.fields
        self._hint.text = sentences(_ALWAYS, _HINTS.get(move.kind))

    async def _run(self) -> None:
        move, step = _MOVES[self._move.value], dict[str, Any]()
        for name in move.fields:
            if name in self._bays:
                step[name] = self._bays[name].bay_id
            else:
                value = _number(self._figures[name])
                step[name] = math.radians(value) if name.endswith("_rad") else value
        if "yaw_deg" in step:
            east_m, north_m, yaw_deg = map(step.pop, _PLACE)
            step["to_pose"] = Pose2D(east_m, north_m, yaw_from_wire(yaw_deg))
        if self._tab.is_paused and not self._has_pose:
            raise InputError("The scene is paused, so the fleet has no pose yet. Press Play first.")
        try:
            await parking.run_mission(self._tab.link, [MissionStep(move.kind, **step)], self._fleet)
        except InputError as error:
            problem = str(error).removeprefix("mission[0]: ")
            raise InputError(sentences(in_form_words(problem, _LABELS))) from None


def undo_button(tab: Tab, fleet: FleetPicture) -> ui.button:
    async def undo() -> None:
        for member in fleet.members:
            await tab.link.call(inject_fault, Fault(member.agent_id, LOCALISATION_RESTORED))
        tab.tell_done("Every robot's Detour is right again.", "every Detour will be right again")

    return button("Undo the jumps", tab.action(undo), "undo")


def fault_form(tab: Tab, fleet: FleetPicture) -> None:
    names = [member.agent_id for member in fleet.members]
    robots = dict(zip(names, names, strict=True)) | ({_ALL: "All"} if len(names) > 1 else {})

    async def inject(fault: Fault) -> str:
        chosen = names if robot.value == _ALL else [robot.value]
        for name in chosen:
            await tab.link.call(inject_fault, fault._replace(agent_id=name))
        return "every robot" if len(chosen) > 1 else chosen[0]

    async def jump() -> None:
        east_m, north_m, turn_deg = map(_number, fields)
        who = await inject(Fault("", LOCALISATION_JUMP, east_m, north_m, math.radians(turn_deg)))
        tab.tell_done(f"Detour's pose of {who} has jumped.", f"Detour's pose of {who} will jump")

    async def fail() -> None:
        who = await inject(Fault("", DRIVE_FAULT))
        tab.tell_done(f"A drive of {who} has failed.", f"a drive of {who} will fail")

    with Card("Inject a fault", "bolt"):
        with columns(130):
            robot = tab.memory.keep(choice("Robot", robots), "fault robot")
            fields = [
                number_field(tab, "Jump east", 0.0, "m", 0.05),
                number_field(tab, "Jump north", 0.1, "m", 0.05),
                number_field(tab, "Jump in heading", 0.0, "°", 1),
            ]
        with row():
            button("Jump the localisation", tab.action(jump), "wrong_location")
            undo_button(tab, fleet)
            button("Fail a drive", tab.action(fail), "power_off").enabled = fleet.has_drives
        ui.label(
            "Detour is each robot's laser localiser. By default a jump of its pose of up to "
            "0.15 m is absorbed, and a larger one stops the fleet. "
            "A step fails if Detour then puts the fleet over 0.03 m from its goal."
        ).classes("muted")
        if not fleet.has_drives:
            with row():
                ui.label("Only emulated drives can fail.").classes("muted")
                load = tab.action(play_scenario, tab, _WITH_DRIVES)
                button(f"Load {_WITH_DRIVES}", load).props("dense flat").classes("text-primary")
