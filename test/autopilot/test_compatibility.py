import pytest

from uavsim.autopilot.compatibility import REAL_KS0223, Vehicle, mismatch
from uavsim.autopilot.metadata import Metadata

VEHICLES = {
    "real": REAL_KS0223,
    "ks0223": Vehicle("unity-sim", "vehicle.ks0223.v1"),
    "quadrotor": Vehicle("unity-sim", "vehicle.quadrotor.v1"),
}


@pytest.mark.parametrize(
    ("declared", "driven"),
    [
        ({}, "real ks0223 quadrotor"),
        ({"runtimeModes": ["unity-sim"]}, "ks0223 quadrotor"),
        ({"runtime_mode": "Unity_Sim"}, "ks0223 quadrotor"),
        ({"runtimeModes": "pi"}, "real"),
        ({"runtimeModes": ["gazebo"]}, ""),
        ({"vehicleIds": ["vehicle.ks0223.v1"]}, "real ks0223"),
        ({"vehicleIds": ["vehicle.ks0223.v2"]}, ""),
        ({"robotKinds": ["KS0223"]}, "real ks0223"),
        ({"vehicleIds": ["vehicle.quadrotor.v1"], "robotKinds": ["ks0223"]}, "real quadrotor"),
        ({"vehicleIds": ["vehicle.ks0223.v1"], "robotKinds": ["jetbot"]}, "ks0223"),
        ({"runtimeModes": ["sim"], "robotKinds": ["ks0223"]}, "ks0223"),
    ],
)
def test_a_model_drives_only_what_it_declares(declared, driven):
    compatibility = Metadata.read({"compatibility": declared}).compatibility
    fitting = [name for name, vehicle in VEHICLES.items() if not mismatch(compatibility, vehicle)]
    assert fitting == driven.split()
