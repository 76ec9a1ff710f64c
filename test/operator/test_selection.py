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
