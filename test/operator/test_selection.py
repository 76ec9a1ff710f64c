import pytest

from uavsim.operator.selection import Selection

BUSY = {
    "activeTrackId": "junction",
    "activeAgentId": "ego",
    "activeVehicleId": "robot",
    "activeAgentIds": ["drone", "ego", "traffic-1"],
    "activeVehicleIds": ["quadrotor", "robot", "car"],
}


@pytest.mark.parametrize(
    ("selection", "agents"),
    [
        (Selection(collisions_enabled=False), [("drone", "quadrotor"), ("ego", "robot")]),
        (Selection("junction", "van"), [("drone", "quadrotor"), ("ego", "van")]),
        (Selection("maze"), [("ego", "robot")]),
        (Selection(agents=()), [("ego", "robot")]),
    ],
)
def test_which_agents_of_a_busy_scene_come_along(selection, agents):
    assert [(one.agent_id, one.vehicle_id) for one in selection.scene(BUSY).agents] == agents


def test_a_road_networks_signal_does_not_become_the_vehicle_of_another_track():
    ids = {"activeAgentId": "traffic-1", "activeVehicleId": "vehicle.road_user.v1"}
    health = BUSY | ids | {f"{key}s": [value] for key, value in ids.items()}
    scene = Selection("maze").scene(health)
    assert (scene.vehicle_id, scene.agents) == ("", ())
