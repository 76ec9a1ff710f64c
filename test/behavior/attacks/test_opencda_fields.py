"""Rewrites in OpenCDA's terms, judged by what they would do to a car in CARLA's axes."""

import math

import pytest

from support.attack_bench import attack, stage
from support.services import network_of, started
from uavsim.behavior import Localization, Location, Rotation, Transform, TransportMessage
from uavsim.behavior.attacks.files import load_attack
from uavsim.behavior.attacks.schema import AttackSpec, read_attacks
from uavsim.behavior.framework.flat import flattened
from uavsim.behavior.services.aim_server import AIMServerRequest
from uavsim.behavior.services.movement_controller import MovementControllerRequestMessage
from uavsim.behavior.services.self_informer import SelfInformerResponse
from uavsim.behavior.vehicle_build import USUAL_CAR

NORTHWARD = Transform(Location(3.0, 4.0), Rotation(yaw_rad=math.pi / 2))
REQUEST = AIMServerRequest("a", NORTHWARD.location, 10.0, math.pi / 2, (NORTHWARD,), 0, USUAL_CAR)
COMMAND = MovementControllerRequestMessage(10.0, NORTHWARD.location)
REPORT = SelfInformerResponse(Localization(NORTHWARD, 10.0))


def spec_of(*rewrites, service="aim_client", **more):
    listed = [dict(zip(("path", "operation", "value"), one, strict=True)) for one in rewrites]
    targets = {"source": {"field": "owner_id"}, "resolve_to": {"service_type": service}}
    one = stage("spoofer", params={"rewrites": listed})
    return AttackSpec.model_validate(attack(one, targets=targets, **more))


def changes(spec, payload):
    message = TransportMessage("a", "one", "b", "one", payload)
    for rewrite in spec.stages[0].make()._rewrites:
        message = rewrite.applied(message)
    before = flattened(payload)
    return {key: one for key, one in flattened(message.payload).items() if one != before[key]}


@pytest.mark.parametrize(
    ("payload", "rewrite", "expected"),
    [
        (REQUEST, ("payload.speed", "add", "5"), {"speed_mps": 15}),
        (REQUEST, ("payload.position.x", "add", -20), {"position.x_m": -17}),
        (REQUEST, ("payload.yaw", "add", 90), {"yaw_rad": 0}),  # a right turn, to the east
        (REQUEST, ("payload.yaw", "set", 90), {"yaw_rad": -math.pi / 2}),  # along its y, south
        (REQUEST, ("payload.yaw", "multiply", 0.5), {"yaw_rad": math.pi / 4}),
        (
            REQUEST,
            ("payload.waypoints[0].rotation.yaw", "add", -90),
            {"waypoints[0].rotation.yaw_rad": math.pi},
        ),
        (COMMAND, ("payload.target_speed", "set", 72), {"target_speed_mps": 20}),
        (REPORT, ("payload.localization.speed_kmh", "add", 18), {"localization.speed_mps": 15}),
    ],
)
def test_its_fields_are_converted_once(payload, rewrite, expected):
    spec = spec_of(rewrite, service="self_informer" if payload is REPORT else "aim_client")
    assert changes(spec, payload) == pytest.approx(expected)
    assert AttackSpec.model_validate(spec.model_dump(exclude_unset=True)) == spec  # as a snapshot


@pytest.mark.parametrize(("convention", "north_m"), [("uavsim", 14), ("opencda", -6)])
def test_a_bare_y_needs_the_convention(convention, north_m):
    rewrite = ("payload.position.y", "add", 10)
    spec = spec_of(rewrite, convention=convention)
    assert changes(spec, REQUEST) == {"position.y_m": north_m}
    assert AttackSpec.model_validate(spec.model_dump(exclude_unset=True)) == spec
    own = spec_of(("payload.position.y_m", "add", 10), convention=convention)
    assert changes(own, REQUEST) == {"position.y_m": 14}


@pytest.mark.parametrize(
    ("rewrites", "more", "said"),
    [
        ([("payload.position.y", "add", 1)], {}, "north here, but south in OpenCDA"),
        ([("payload.position.y", "add", 1)], {"service": None}, "north here, but south"),
        ([("payload.position.x", "set", 1)], {"convention": "opencda"}, "origin of CARLA's map"),
        ([("payload.yaw", "add", 1)], {"convention": "uavsim"}, "Did you mean 'yaw_rad'"),
        ([("payload.yaw", "add", 1), ("payload.speed_mps", "add", 1)], {}, "mean 'yaw_rad'"),
        ([("payload.yaw", "set", "left")], {}, "value: should be a valid number"),
    ],
)
def test_what_could_mean_two_things_is_refused(rewrites, more, said):
    with pytest.raises(ValueError, match=said):
        spec_of(*rewrites, **more)


def test_a_users_own_field_of_the_same_name_is_left_alone():
    assert changes(spec_of(("payload.yaw", "add", 90), service=None), {"yaw": 1}) == {"yaw": 91}


@pytest.mark.parametrize("field", ["position", "speed"])
def test_its_names_for_shipped_attacks(field):
    (spec,) = read_attacks([load_attack(f"aim_client_request_{field}_spoofing")])
    assert spec.name == f"aim_client_{field}_spoofing"


def test_a_bare_y_inside_a_scenario_is_north(tmp_path):
    scene = """
        include: intersection-aim
        attacks:
          - name: aside
            targets:
              source: {service_type: self_informer, field: owner_id}
              resolve_to: {service_type: aim_client}
            stages:
              - id: move
                type: spoofer
                params: {rewrites: [{path: payload.position.y, operation: add, value: 10}]}
    """
    (attack,) = network_of(started(tmp_path, scene)).attacks
    assert changes(attack.spec, REQUEST) == {"position.y_m": 14}
