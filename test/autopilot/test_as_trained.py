"""What was trained in an environment is what drives under the autopilot."""

import gymnasium
import numpy as np
import onnxruntime
import pytest

import uavsim.envs
from support.onnx_models import attentive, constant, register, save
from uavsim.autopilot.compatibility import REAL_KS0223
from uavsim.autopilot.host import AutopilotHost, new_pilot
from uavsim.autopilot.operations import autopilot_status
from uavsim.autopilot.policy import Policy
from uavsim.envs.options import Options
from uavsim.errors import InputError
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.sim.learning.description import OBSERVATION_NAMES, action_types
from uavsim.training.evaluate import run_episodes

IDS = [name for name in gymnasium.registry if name.startswith(f"{uavsim.__name__}/")]
EVERY_SENSOR = {
    **{
        f"{name}.enabled": "true"
        for name in ("depth", "segmentation", "instances", "imu", "ultrasonic")
    },
    "camera.enabled": "true",
    "camera.width": 12,
    "camera.height": 8,
    "camera.noise": 3,
    "lidar.beams": 24,
    "lidar.noise_m": 0.01,
    "odometry.noise": 0.1,
    "randomisation.level": "heavy",
}
STEPS = 8


def in_gymnasium(env, model, seed):
    """The action of each step, and the bodies after it."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    seen, steps = env.reset(seed=seed)[0], []
    for _ in range(STEPS):
        (action,) = session.run(None, {name: part[None] for name, part in seen.items()})[0]
        seen, _, ended, *_ = env.step(action if env.action_space.shape else action.argmax())
        steps.append(
            (tuple(env.batch_state.action[0]), env.batch.simulation.state.bodies.tobytes())
        )
        if ended:
            break
    return steps


def piloted(env, name, seed=0, transport=None, **settings):
    overrides = dict(pair.split("=") for pair in env.batch.options.overrides())
    overrides |= {"controller.profile": "autopilot", "autopilot.model": name}
    overrides |= {key.replace("__", "."): value for key, value in settings.items()}
    runtime = Runtime(overrides=overrides, **({"transport": transport} if transport else {}))
    load_scenario(env.batch.options.scenario, seed).start(runtime)
    return runtime


def under_the_autopilot(env, name, seed, count):
    runtime, steps = piloted(env, name, seed, autopilot__safety="false"), []
    for _ in range(count):
        finish(runtime.scene.advance(env.batch.episodes.step_ticks))
        bodies = runtime.scene.simulation.state.bodies.tobytes()
        steps.append((autopilot_status(runtime, "").last_action, bodies))
    return steps


@pytest.fixture
def own_home(monkeypatch, tmp_path):
    """Or fifty seeds would fill one registry to its limit."""
    monkeypatch.setenv("RUSIM_HOME", str(tmp_path))


@pytest.mark.usefixtures("own_home")
@pytest.mark.parametrize("env_id", IDS)
def test_every_pairing_of_observation_and_action_drives_as_in_gymnasium(env_id, seed, request):
    """One seed pairs each observation with one action type, and each type with all of them."""
    learner = gymnasium.make(env_id, settings=EVERY_SENSOR).unwrapped.batch.first
    names, kinds = sorted(learner.observations.sensors), list(action_types(learner.agent))
    assert set(names) <= set(OBSERVATION_NAMES)
    turn = seed + IDS.index(env_id)
    pairings = [([name], kinds[(turn + n) % len(kinds)]) for n, name in enumerate(names)]
    for number, (observations, kind) in enumerate([*pairings, *((names, one) for one in kinds)]):
        options = {"settings": EVERY_SENSOR, "observations": observations, "actions": kind}
        env, name = gymnasium.make(env_id, **options).unwrapped, f"{request.node.name}{number}"
        register(model := attentive(env, seed), name := name.replace("/", "-"))
        expected = in_gymnasium(env, model, seed)
        assert under_the_autopilot(env, name, seed, len(expected)) == expected, options
        if observations == names:
            assert len({action for action, _ in expected}) > 1


@pytest.fixture(scope="module")
def lidar_env():
    options = {"observations": ["lidar", "image"], "actions": "twist", "image_size": 16}
    return gymnasium.make(
        "uavsim/MazeLidar-v0", settings={"camera.enabled": True}, **options
    ).unwrapped


def test_a_responder_elsewhere_teaches_the_runtime_its_step_and_its_needs(lidar_env):
    register(attentive(lidar_env), "remote")
    local, remote = (piloted(lidar_env, "remote", 3, one) for one in (None, RemoteTransport()))
    host, asked = AutopilotHost(), []
    finish(local.scene.advance(30))
    for questions in remote.scene.advance(30):
        for question in questions:
            asked.append(question.content)
            question.participant.accept(host.answer(question.content))
    assert [one.tick for one in asked] == [0, 6, 12, 18, 24]
    assert [tensor.name for tensor in asked[-1].observations] == ["image", "lidar"]
    assert remote.scene.simulation.state_hash() == local.scene.simulation.state_hash()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"lidar__beams": "36"}, "Set lidar.beams=360$|Set lidar.beams=360\\b"),
        ({"lidar__rate_hz": "1"}, "Set lidar.rate_hz="),
        (
            {"lidar__enabled": "false"},
            "lacks. Set lidar.beams=360 lidar.fov_deg=360 lidar.max_m=4 ",
        ),
        ({"lidar__max_m": "12"}, "Set lidar.max_m=4"),
        ({"lidar__turn_deg": "180"}, "Set lidar.turn_deg="),
        ({"camera__width": "32"}, "Set camera.width=16"),
        ({"camera__mode": "chase"}, "Set camera.mode=driver"),
    ],
)
def test_other_sensors_are_refused_with_the_setting_that_helps(lidar_env, settings, problem):
    register(attentive(lidar_env), name := f"other {settings}".replace(":", ""))
    with pytest.raises(InputError, match=problem):
        piloted(lidar_env, name, **settings)


def test_another_top_speed_is_refused_unless_that_is_the_experiment():
    env = gymnasium.make("uavsim/MazeLidar-v0", actions="continuous").unwrapped
    register(attentive(env), "slow")
    with pytest.raises(InputError, match=r"Set drive\.max_speed_mps="):
        piloted(env, "slow", drive__max_speed_mps="3")
    runtime = piloted(env, "slow", drive__max_speed_mps="3", autopilot__as_trained="false")
    assert autopilot_status(runtime, "").is_running


def test_body_rates_of_another_scale_are_refused():
    env = gymnasium.make("uavsim/Gates-v0").unwrapped
    register(attentive(env), "rates")
    with pytest.raises(InputError, match=r"Set body_rate\.roll_pitch_degps="):
        piloted(env, "rates", body_rate__roll_pitch_degps="50")


def test_a_larger_picture_of_the_same_shape_is_resized_and_a_twist_keeps_its_speed(lidar_env):
    model = constant([1, 0, 0, 0], {"image": [1, 16, 16, 3]}, "actions")
    register(model, "ahead", **lidar_env.model_metadata())
    larger = {"camera__width": "64", "camera__height": "64", "drive__max_speed_mps": "3"}
    runtime = piloted(lidar_env, "ahead", **larger)
    finish(runtime.scene.advance(1))
    trained_mps = lidar_env.batch.first.agent.agility.top_speed_mps
    assert runtime.scene.simulation.agents[0].agility.top_speed_mps > trained_mps
    assert runtime.scene.simulation.commands[0, 3] == trained_mps


@pytest.mark.parametrize(
    ("inputs", "problem"),
    [
        ({"lidar": [1, 36]}, r"'lidar' \[1,36\], but this vehicle's lidar is \[360\]"),
        ({"imu": [1, 6]}, "`imu`, which this vehicle lacks. Set imu.enabled=true"),
    ],
)
def test_a_model_without_a_description_gets_its_sensor_by_name_or_not_at_all(
    lidar_env, inputs, problem
):
    register(constant(inputs=inputs), name := next(iter(inputs)))
    with pytest.raises(InputError, match=problem):
        piloted(lidar_env, name)


def test_a_real_robot_refuses_what_its_link_lacks(lidar_env):
    register(attentive(lidar_env), "blind")
    register(
        constant([0] * 4, {"image": [1, 16, 16, 3]}, "actions"),
        "twisting",
        **lidar_env.model_metadata(),
    )
    for name, problem in ("blind", "takes `lidar`"), ("twisting", "gives `twist` actions"):
        with pytest.raises(InputError, match=problem):
            new_pilot({"autopilot.model": name}, REAL_KS0223)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"camera.mode": "top_down"}, "camera.mode=top_down"),
        ({"camera.fov_deg": 120}, "camera.fov_deg=120"),
        ({"sim.step_s": 3}, "steps of 3 s"),
        ({"sim.step_s": 0.01}, "steps of 0.01 s"),
    ],
)
def test_a_real_robot_refuses_another_view_or_pace(settings, problem):
    env = gymnasium.make("uavsim/Maze-v0", image_size=8, settings={"sim.step_s": 0.14} | settings)
    register(attentive(env), problem)
    with pytest.raises(InputError, match=problem):
        new_pilot({"autopilot.model": problem}, REAL_KS0223)


def test_a_description_decides_what_an_unnamed_input_is(load):
    env = gymnasium.make("uavsim/Maze-v0", observations="depth", settings={"depth.enabled": True})
    metadata = env.unwrapped.model_metadata()
    assert load(constant(inputs={"input": [1, 1, 84, 84]}), metadata).needs == ("depth",)
    with pytest.raises(InputError, match="does not list `image`"):
        load(constant(inputs={"image": [1, 1, 84, 84]}), metadata)


def test_an_observation_of_ones_own_is_refused_by_name(tmp_path):
    own = {"speed": lambda state: state.speed_mps}
    env = gymnasium.make("uavsim/MazeLidar-v0", extra_observations=own).unwrapped
    with pytest.raises(InputError, match=r"'speed' .* one of `extra_observations`"):
        Policy.load(save(attentive(env), tmp_path / "own.onnx"))


def test_eval_fits_the_trained_sensors_and_scores_as_gymnasium_does(tmp_path):
    settings = {"lidar.beams": 9, "sim.duration_s": 3}
    env = gymnasium.make(
        "uavsim/Hover-v0", settings=settings, observations=["lidar", "goal"]
    ).unwrapped
    policy = Policy.load(save(model := attentive(env), tmp_path / "model.onnx"))
    session, times_s = onnxruntime.InferenceSession(model.SerializeToString()), []
    for seed in range(4):
        seen, ends = env.reset(seed=seed)[0], ()
        while not any(ends):
            (action,) = session.run(None, {name: part[None] for name, part in seen.items()})[0]
            seen, _, *ends, _ = env.step(action)
        times_s.append(env.batch_state.time_s[0])
    options = Options(scenario="learn-hover", settings={"sim.duration_s": 3})
    assert [one.time_s for one in run_episodes(policy, options, range(4))] == pytest.approx(times_s)
    assert np.ptp(times_s) > 0
