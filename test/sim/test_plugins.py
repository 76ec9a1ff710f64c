import dataclasses
import math

import numpy as np
import pytest

from support.scenes import KS0223, pixels_of, start, state_of, step
from uavsim.errors import InputError
from uavsim.geometry.pose import Twist
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.descriptors import Agility, BodyShape, CameraMount, RangeMount, VehicleDescriptor
from uavsim.sim.listing import ActuatorDescriptor
from uavsim.sim.vehicle_base import OwnState, VehicleBase


class Cart(VehicleBase):
    def apply_vehicle_config(self, params):
        self.top_mps = float(params.get("cart.top_mps", 0.5))

    def set_peer_visibility(self, visible):
        self.visible = visible

    def reset_vehicle(self, seed):
        self.seed, self.twist = seed, Twist()

    def apply_control(self, command):
        crab_mps = command.extensions.get("cart.crab", 0.0)
        self.twist = command.twist or Twist(
            command.throttle * self.top_mps, crab_mps, 0, -command.steer
        )

    def read_state(self):
        return OwnState(
            self.twist,
            {"cart.seed": self.seed, "cart.visible": str(self.visible), "cart.y_m": self.pose.y_m},
        )


CART = VehicleDescriptor(
    id="vehicle.cart.v1",
    display_name="Cart",
    device_type="ground_robot",
    model=Cart.as_model(),
    body=BodyShape(0.2, 0.2, 0.2),
    agility=Agility(0.5, 1.0),
    camera=CameraMount(0.09, 0.1, 0, 60),
    ultrasonic=RangeMount(0.1, 0.05, 2),
    channels=(ActuatorDescriptor("cart.crab", "drive", -0.1, 0.1),),
)


def cart_facing_robot(**config):
    cart = AgentConfig(
        "cart", CART.id, track_params={"spawn.position": "0,0", "spawn.yaw_deg": "180"}
    )
    return start(plugins=[CART], agents=(AgentConfig("robot", KS0223), cart), **config)


def test_a_plain_vehicle_and_a_compiled_one_see_and_block_each_other():
    runtime = cart_facing_robot(vehicle_params={"cart.top_mps": "0.3"})
    far = pixels_of(step(runtime, agent_id="cart"))
    report = step(runtime, Command(1.0), "cart", times=10)
    assert (
        state_of(report).pose.y_m == state_of(report).telemetry["cart.y_m"] == pytest.approx(-0.09)
    )
    assert state_of(report).telemetry["sensor.ultrasonic.front.m"] == pytest.approx(
        0.85 - 0.09 - 0.1 - 0.125
    )
    assert not np.array_equal(pixels_of(report), far)
    robot, cart = step(runtime, Command(1.0), "robot", times=60).agents
    assert cart.state.pose.y_m - robot.state.pose.y_m == pytest.approx(0.225, abs=1e-5)
    assert list(runtime.scene.simulation.state.bodies["collisions"]) == [1, 1]


def test_every_hook_is_called_and_channels_are_clamped():
    def telemetry(**config):
        return state_of(step(cart_facing_robot(**config), agent_id="cart")).telemetry

    assert telemetry(seed=1) == telemetry(seed=1) != telemetry(seed=2)
    assert telemetry(flags={"agents.see_each_other": "false"})["cart.visible"] == "False"
    crabbing = step(cart_facing_robot(), Command(extensions={"cart.crab": "9"}), "cart")
    assert state_of(crabbing).velocity_mps == pytest.approx((0.1, 0, 0))


def test_a_plain_vehicle_may_bring_its_own_picture():
    class Painter(Cart):
        def try_read_camera_frame(self):
            return np.full((4, 6, 3), 7, np.uint8)

    painter = dataclasses.replace(CART, model=Painter.as_model())
    assert np.array_equal(
        pixels_of(step(start(plugins=[painter], vehicle_id=CART.id))), np.full((4, 6, 3), 7)
    )


def test_a_plugin_that_fails_at_reset_leaves_the_scene_running():
    runtime = cart_facing_robot()
    before = step(runtime, Command(0.3)).info["state_hash"]
    with pytest.raises(ValueError, match="fast"):
        runtime.reset(SceneConfig(vehicle_id=CART.id, vehicle_params={"cart.top_mps": "fast"}))
    assert runtime.observe().info["state_hash"] == before


def test_a_plugin_cannot_poison_the_world_with_nan():
    runtime = cart_facing_robot(vehicle_params={"cart.top_mps": "nan"})
    with pytest.raises(InputError, match=r"twist of vehicle\.cart\.v1"):
        step(runtime, Command(1.0), "cart")
    assert math.isfinite(state_of(runtime.observe("cart")).pose.x_m)


def test_plugins_are_listed_and_ids_are_unique():
    assert Catalog([CART]).listing().vehicles[-1].actuators[-1].id == "cart.crab"
    with pytest.raises(InputError, match="already taken"):
        Catalog([CART, CART])
