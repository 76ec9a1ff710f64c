"""Give the quadrotor and RotorPy's the same commands: `python -m benchmarks.flight_model`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from rotorpy.vehicles import crazyflie_params, hummingbird_params
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation

from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import SceneConfig
from uavsim.sim.records import GRAVITY_MPS2, TICK_S, Array
from uavsim.sim.setup.blueprint import Blueprint
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import WorldSpec

Figures = dict[str, Any]

CRAZYFLIE = crazyflie_params.quad_params | {"mass": 0.027}
_HUMMINGBIRD = hummingbird_params.quad_params
# uavsim has no translational lift, and its frame drags alike in every direction.
_SHARED_TERMS = {"k_h": 0.0, "c_Dz": _HUMMINGBIRD["c_Dx"]}
FRAMES = {
    "Crazyflie, 27 g": CRAZYFLIE,
    "Hummingbird, 500 g, with the forces that both have": _HUMMINGBIRD | _SHARED_TERMS,
    "Hummingbird, with all of RotorPy's": _HUMMINGBIRD,
}
FLIGHTS, TICKS, HOLD_TICKS = 10, 200, 5
SPREAD = 0.3  # of a rotor's command, as a share of its thrust in a hover
HEIGHT_M = 100.0
# In RotorPy's order.
ROTORS = [f"rotor.{at}_norm" for at in ("front_left", "front_right", "rear_right", "rear_left")]


def _hover_radps(frame: Figures) -> float:
    return math.sqrt(frame["mass"] * GRAVITY_MPS2 / 4 / frame["k_eta"])


def _settings(frame: Figures) -> dict[str, float]:
    return {
        "airframe.mass_kg": frame["mass"],
        "airframe.arm_m": math.hypot(*frame["rotor_pos"]["r1"]),
        **{f"airframe.inertia_{axes}_kgm2": frame[f"I{axes}"] for axes in ("xx", "yy", "zz")},
        "airframe.linear_drag_kgps": 0,
        "airframe.square_drag_kgpm": frame["c_Dx"],
        "airframe.spin_damping_per_s": 0,
        "rotor.edgewise_drag_kgps": frame["k_d"] * frame["rotor_speed_max"],
        "rotor.axial_drag_kgps": frame["k_z"] * frame["rotor_speed_max"],
        "rotor.max_thrust_n": frame["k_eta"] * frame["rotor_speed_max"] ** 2,
        "rotor.torque_ratio_m": frame["k_m"] / frame["k_eta"],
        "rotor.lag_s": frame["tau_m"],
        "rotor.lag_on_speed": True,
    }


def flying(frame: Figures) -> Sequence[WorldSpec]:
    """Our world, with that frame in a hover."""
    config = SceneConfig(
        track_id="track.custom.v1",
        vehicle_id="vehicle.quadrotor.v1",
        track_params={"spawn.position": f"0,{HEIGHT_M},0", "spawn.yaw_deg": "90"},
        vehicle_params={key: str(value) for key, value in _settings(frame).items()},
    )
    return Blueprint(config, Catalog()).build(0)


def hovering(frame: Figures) -> dict[str, Array]:
    """The same as RotorPy's state."""
    return {name: np.zeros(3) for name in ("v", "w", "wind")} | {
        "x": np.array([0.0, 0.0, HEIGHT_M]),
        "q": np.array([0.0, 0.0, 0.0, 1.0]),
        "rotor_speeds": np.full(4, _hover_radps(frame)),
    }


def rotor_speeds_radps(frame: Figures, seed: int, count: int) -> Array:
    """A flight's commands: by hold, aircraft and rotor."""
    spreads = np.random.default_rng(seed).uniform(-SPREAD, SPREAD, (TICKS // HOLD_TICKS, count, 4))
    return _hover_radps(frame) * np.sqrt(1 + spreads)


def _fly_both(frame: Figures, seed: int) -> Array:
    """At each tick: the gaps in metres and degrees, then RotorPy's travel and its tilt."""
    ours, state = Simulation(flying(frame)), hovering(frame)
    theirs = Multirotor(frame, state, integrator_kwargs={"rtol": 1e-8, "atol": 1e-10})
    start_m, rows = state["x"], []
    for speeds_radps in rotor_speeds_radps(frame, seed, 1)[:, 0].repeat(HOLD_TICKS, axis=0):
        state = theirs.step(state, {"cmd_motor_speeds": speeds_radps}, TICK_S)
        shares = ((speeds_radps / frame["rotor_speed_max"]) ** 2).tolist()
        ours.commands[0] = ours.encode(
            0, Command(extensions=dict(zip(ROTORS, shares, strict=True)))
        )
        ours.advance(1)
        pose, attitude = ours.states([0])[0].pose, Rotation.from_quat(state["q"])
        gap = Rotation.from_euler("ZYX", pose[3:]).inv() * attitude
        tilt_rad = math.acos(np.clip(attitude.as_matrix()[2, 2], -1, 1))
        rows.append((
            math.dist(pose[:3], state["x"]), math.degrees(gap.magnitude()),
            math.dist(start_m, state["x"]), math.degrees(tilt_rad),
        ))  # fmt: skip
    return np.array(rows)


def main() -> None:
    print(f"The largest over {FLIGHTS} flights of {TICKS * TICK_S:g} s:\n")
    print("| Frame | Position gap | Attitude gap | Travel | Tilt |")
    print("|---|---|---|---|---|")
    for name, frame in FRAMES.items():
        rows = np.vstack([_fly_both(frame, seed) for seed in range(FLIGHTS)])
        print("| {} | {:.2g} m | {:.2g}° | {:.0f} m | {:.0f}° |".format(name, *rows.max(axis=0)))


if __name__ == "__main__":
    main()
