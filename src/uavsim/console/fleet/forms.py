"""The Fleet page's forms: one step to drive, and faults to inject."""

import math
from typing import NamedTuple

from nicegui import ui

from uavsim.console.subsystem_page import choice, number_field, play_scenario
from uavsim.console.tab import Tab
from uavsim.console.widgets import Card, button, columns, row
from uavsim.control.fleet.mission import USUAL_SPEED_MPS, MissionStep
from uavsim.control.fleet.picture import FleetPicture
from uavsim.errors import InputError
from uavsim.parking.operations import (
    DRIVE_FAULT,
    LOCALISATION_JUMP,
    Fault,
    inject_fault,
    run_mission,
)
from uavsim.scenario.runtime import operations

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


_FIGURES = {  # by the step's field
    "length_m": _Figure("Length", "m", 1.0, 0.5),
    "offset_m": _Figure("To the left", "m", 0.0, 0.1),
    "radius_m": _Figure("Radius", "m", 6.0, 0.5),
    "turn_rad": _Figure("Turn left", "°", 30.0, 5),
    "beta_rad": _Figure("Left of the nose", "°", 90.0, 5),
    "speed_mps": _Figure("Speed", "m/s", USUAL_SPEED_MPS, 0.1),
}
_MOVES = {
    "drive": _Move("Drive", "drive", ("length_m", "offset_m", "speed_mps")),
    "arc": _Move("Arc", "drive", ("radius_m", "turn_rad", "speed_mps")),
    "crab": _Move("Crab", "drive", ("length_m", "beta_rad", "speed_mps")),
    "spin": _Move("Spin", "spin", ("turn_rad",)),
    "clamp": _Move("Clamp", "clamp"),
    "release": _Move("Release", "release"),
}


def describe_step(step: MissionStep) -> str:
    if step.kind == "spin":
        return f"spin {math.degrees(step.turn_rad):.4g}°"
    if step.kind != "drive":
        return step.kind.replace("_", " ")
    verb = "crab" if step.beta_rad else "reverse" if step.speed_mps < 0 else "drive"
    if step.radius_m:
        return f"{verb} {math.degrees(step.turn_rad):.4g}° on a radius of {step.radius_m:.3g} m"
    return f"{verb} {step.length_m:.3g} m"


def _number(field: ui.number) -> float:
    if field.value is None:
        raise InputError(f"{field.label}: enter a number.")
    return float(field.value)


class StepForm:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        with Card("Run a step", "route"):
            with columns(130):
                self._move = choice("Move", {key: move.label for key, move in _MOVES.items()})
                self._fields = {
                    name: number_field(one.label, one.value, one.unit, one.step)
                    for name, one in _FIGURES.items()
                }
            with row():
                button("Run", tab.action(self._run), "play_arrow", main=True)
                ui.label("From where the fleet stands. A negative speed reverses.").classes("muted")
        self._move.on_value_change(self._show_fields)
        self._show_fields()

    def _show_fields(self) -> None:
        for name, field in self._fields.items():
            field.visible = name in _MOVES[self._move.value].fields

    async def _run(self) -> None:
        move, link = _MOVES[self._move.value], self._tab.link
        step = MissionStep(move.kind)._asdict()
        for name in move.fields:
            value = _number(self._fields[name])
            step[name] = math.radians(value) if name.endswith("_rad") else value
        status = await link.call(operations.status)
        if status.emergency_stop:  # or clearing it would set the fleet off
            raise InputError("The emergency stop is engaged. Clear it first.")
        await link.call(run_mission, [MissionStep(**step)])
        await link.call(operations.unpause)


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
        tab.tell(f"The localisation of {who} has jumped.")

    async def fail() -> None:
        who = await inject(Fault("", DRIVE_FAULT))
        tab.tell(f"A traction drive of {who} has failed.")

    with Card("Inject a fault", "bolt"):
        with columns(130):
            robot = choice("Robot", robots)
            fields = [
                number_field("Jump east", 0.0, "m", 0.05),
                number_field("Jump north", 0.1, "m", 0.05),
                number_field("Jump in heading", 0.0, "°", 1),
            ]
        with row():
            button("Jump the localisation", tab.action(jump), "wrong_location")
            button("Fail a drive", tab.action(fail), "power_off").enabled = fleet.has_drives
        ui.label(
            "By default a jump of up to 0.15 m is absorbed, and a larger one stops the fleet. "
            "A step fails if Detour then puts the fleet over 0.03 m from its goal."
        ).classes("muted")
        if not fleet.has_drives:
            with row():
                ui.label("Only emulated drives can fail.").classes("muted")
                load = tab.action(play_scenario, tab, _WITH_DRIVES)
                button(f"Load {_WITH_DRIVES}", load).props("dense flat").classes("text-primary")
