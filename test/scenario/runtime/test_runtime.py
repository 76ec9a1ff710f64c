"""The arbiter, the schedule and real time. The steady clock is only a number here."""

import pytest

from support.participants import answer_with
from support.scenes import start, state_of, step, track_of
from uavsim.errors import InputError, UavsimError
from uavsim.geometry.pose import Twist
from uavsim.scenario.controller import ControllerHost
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.sim.catalog import Catalog
from uavsim.sim.command import Command, Order
from uavsim.sim.config import AgentConfig, ControllerConfig, SceneConfig

TICK = {"sim.step_s": "0.01"}


class Steady:
    def __init__(self, throttle=0.5, log=None):
        self.throttle, self.log = throttle, [] if log is None else log

    def control(self, inputs):
        self.log.append((self.throttle, inputs.state.tick))
        return Command(self.throttle)


def play(runtime, from_s, to_s):
    for hundredth in range(round(from_s * 100) + 1, round(to_s * 100) + 1):
        finish(runtime.catch_up(hundredth / 100 + 1e-9))
    return runtime.observe()


def duty(report):
    return state_of(report).telemetry["drive.left_pwm_norm"]


def with_pilot(pilot=None, flags=TICK, in_graph=False):
    runtime = Runtime(
        Catalog([track_of()]),
        controllers={} if in_graph else {"pilot": Steady},
        transport=RemoteTransport() if in_graph else None,
    )
    runtime.reset(
        SceneConfig(
            track_id="track.test.v1", flags=flags, controllers=(pilot or ControllerConfig("pilot"),)
        )
    )
    return runtime


@pytest.mark.parametrize(("time_scale", "ticks"), [(1, 100), (3, 300), (0.25, 25), (0, 100)])
def test_playing_follows_the_steady_clock_times_the_scale(time_scale, ticks):
    runtime = start(time_scale=time_scale)
    runtime.play(0.0)
    assert state_of(play(runtime, 0, 1)).tick == ticks


def test_a_stall_makes_the_world_late_instead_of_making_it_leap():
    runtime = start()
    runtime.play(0.0)
    finish(runtime.catch_up(60.0))
    assert runtime.scene.tick == 10


def test_playing_pauses_exactly_at_the_duration_and_can_go_on():
    runtime = start(time_scale=7, flags={"sim.duration_s": "1.23"})
    runtime.play(0.0)
    assert (state_of(play(runtime, 0, 1)).tick, runtime.playing) == (123, False)
    runtime.play(1.0)
    assert state_of(play(runtime, 1, 2)).tick > 123


@pytest.mark.parametrize("time_scale", [0.2, 1, 10])
def test_cmd_vel_lapses_within_half_a_second(time_scale):
    runtime = start(track_of(), time_scale=time_scale)
    runtime.play(0.0)
    runtime.drive_by_cmd_vel("ego", Twist(0.3), 0.0)
    assert play(runtime, 0, 0.4).info["control.source"] == "cmd_vel"
    assert play(runtime, 0.4, 0.49).info["control.source"] == "none"
    assert state_of(play(runtime, 0.49, 1)).speed_mps == 0


def test_a_step_command_persists_between_steps_but_not_into_play():
    runtime = start(track_of(), agents=(AgentConfig("a"), AgentConfig("b")))
    step(runtime, Command(1.0), "a")
    assert step(runtime, agent_id="b", times=20, now_s=1e6).agents[0].state.speed_mps == 0.73
    runtime.play(0.0)
    assert state_of(play(runtime, 0, 0.2)).speed_mps == 0


def test_who_drives():
    runtime = with_pilot()
    assert step(runtime).info["control.source"] == "pilot"
    assert duty(step(runtime, Command(-1.0))) == -1
    runtime.drive_by_cmd_vel("ego", Twist(0.073), 0.0)
    assert duty(step(runtime, Command(-1.0))) == pytest.approx(0.1)
    runtime.latch(True)
    assert step(runtime, Command(-1.0)).info["control.source"] == "emergency_stop"


def test_servos_and_lamps_are_set_without_taking_over_from_a_controller():
    report = step(with_pilot(), Command(extensions={"camera.pan_norm": 1, "led.pattern": "heart"}))
    telemetry = state_of(report).telemetry
    assert (report.info["control.source"], duty(report)) == ("pilot", 0.5)
    assert (telemetry["led.pattern"], telemetry["camera.pan_deg"]) == ("heart", pytest.approx(3))


def test_the_emergency_stop_latches_through_resets_and_old_commands_never_return():
    runtime = start(track_of(), flags={"randomisation.latency": "heavy"}, seed=1)
    step(runtime, Command(1.0), times=20)
    assert runtime.scene.simulation.state.bodies["latency_ticks"][0] > 0
    runtime.latch(True)
    assert state_of(step(runtime, Command(1.0))).speed_mps == pytest.approx(0.73 - 6.5 * 0.03)
    runtime.reset(runtime.scene.config)
    runtime.drive_by_cmd_vel("ego", Twist(0.5), 0.0)
    assert state_of(step(runtime, Command(1.0), times=20)).pose.x_m == 0
    runtime.latch(False)
    runtime.play(0.0)
    assert state_of(play(runtime, 0, 0.3)).pose.x_m == 0
    assert state_of(step(runtime, Command(1.0), times=9)).pose.x_m > 0


def test_the_clock_never_runs_backwards():
    runtime = start()
    step(runtime, times=5)
    runtime.reset(SceneConfig())
    assert (runtime.scene.tick, runtime.clock_ticks) == (0, 16)


def test_controllers_run_on_their_periods_in_stage_order():
    log = []
    runtime = Runtime(
        controllers={"late": lambda: Steady(0.2, log), "early": lambda: Steady(0.1, log)}
    )
    slots = (
        ControllerConfig("late", period_s=0.04, stage=1),
        ControllerConfig("early", period_s=0.02),
    )
    runtime.reset(SceneConfig(controllers=slots))
    assert duty(step(runtime, times=2)) == 0.2
    assert log == [(0.1, 0), (0.2, 0), (0.1, 2), (0.1, 4), (0.2, 4)]


def test_an_answer_takes_effect_after_its_delay():
    runtime = with_pilot(ControllerConfig("pilot", period_s=0.02, delay_s=0.03))
    assert [duty(step(runtime)) for _ in range(5)] == [0, 0, 0, 0.5, 0.5]


def test_the_length_of_steps_does_not_change_a_controlled_run():
    pilot = ControllerConfig("pilot", period_s=0.07, delay_s=0.11)
    short, long = (with_pilot(pilot, {"sim.step_s": length}) for length in ("0.01", "0.6"))
    assert step(short, times=120).info["state_hash"] == step(long, times=2).info["state_hash"]


def test_repeated_stale_and_foreign_answers_change_nothing():
    runtime, host = (
        with_pilot(flags={"sim.step_s": "0.2"}, in_graph=True),
        ControllerHost("pilot", Steady),
    )
    for questions in runtime.step([Order(Command())], 0.0):
        (question,) = questions
        pilot, (answer,) = question.participant, host.answer(question.content)
        wrong = answer._replace(command=Command(-1.0))
        for field in (
            {"episode": 9},
            {"tick": answer.tick + 5},
            {"tick": answer.tick - 5},
            {"agent_id": "x"},
        ):
            pilot.accept([wrong._replace(**field)])
        assert question.is_open
        assert host.answer(question.content)[0] is answer
        pilot.accept([answer])
        pilot.accept([wrong])
        assert not question.is_open
    assert runtime.observe().info["state_hash"] == step(with_pilot(), times=20).info["state_hash"]


def test_in_real_time_the_command_of_a_silent_controller_expires():
    runtime, host = with_pilot(in_graph=True), ControllerHost("pilot", Steady)
    runtime.play(0.0)
    sources = []
    for hundredth in range(1, 151):
        runtime.scene.participants.expire_silent(hundredth / 100)
        for questions in runtime.catch_up(hundredth / 100 + 1e-9):
            if hundredth <= 100:
                answer_with(host, questions)
        sources.append(runtime.observe().info["control.source"])
    last_answer = 95
    assert set(sources[: last_answer + 35]) == {"pilot"}
    assert set(sources[last_answer + 50 :]) == {"none"}


def test_a_command_that_is_not_finite_stops_the_vehicle(caplog):
    runtime = Runtime(controllers={"pilot": lambda: Steady(float("nan"))})
    runtime.reset(SceneConfig(controllers=(ControllerConfig("pilot"),)))
    assert step(runtime).info["control.source"] == "none"
    assert "throttle: should be a finite number" in caplog.text


def test_a_controller_that_returns_something_else_is_named():
    class Sloppy:
        def control(self, inputs):
            return 1, 0

    runtime = Runtime(controllers={"pilot": Sloppy})
    runtime.reset(SceneConfig(controllers=(ControllerConfig("pilot"),)))
    with pytest.raises(UavsimError, match=r"pilot should return a Command or None, not \(1, 0\)"):
        step(runtime)


@pytest.mark.parametrize(
    ("slot", "cause"),
    [
        (ControllerConfig("pilot", period_s=0.015), "periodS should be a multiple"),
        (ControllerConfig("pilot", period_s=0), "periodS"),
        (ControllerConfig("pilot", delay_s=float("nan")), "delayS"),
        (ControllerConfig("pilot", agent_id="nobody"), "unknown agent"),
        (ControllerConfig("a/b"), "a name is"),
        (ControllerConfig("absent"), "--controller absent="),
    ],
)
def test_bad_controllers_are_refused(slot, cause):
    with pytest.raises(InputError, match=cause):
        with_pilot(slot)


@pytest.mark.parametrize("is_reset_meanwhile", [False, True])
@pytest.mark.parametrize("release", [lambda runtime: runtime.play(1.0), step])
def test_after_a_stop_a_person_drives_at_once_but_a_controller_waits(release, is_reset_meanwhile):
    runtime = with_pilot()
    runtime.play(0.0)
    runtime.latch(True)
    if is_reset_meanwhile:
        runtime.restart()
    runtime.latch(False)
    runtime.unpause(0.0)
    assert duty(play(runtime, 0.0, 0.2)) == 0
    runtime.drive_by_operator(Order(Command(-1.0)), 0.2)
    assert duty(play(runtime, 0.2, 0.3)) < 0
    assert duty(play(runtime, 0.3, 1.0)) == 0
    release(runtime)
    runtime.unpause(1.0)
    assert duty(play(runtime, 1.0, 1.2)) > 0


@pytest.mark.parametrize("begins_during_stop", [False, True])
@pytest.mark.parametrize("cure", ["zero", "silence", "play"])
def test_a_velocity_that_kept_coming_through_a_stop_does_not_set_off(cure, begins_during_stop):
    runtime, ahead = start(track_of()), Twist(0.3)

    def drives(now_s):
        runtime.drive_by_cmd_vel("", ahead, now_s)
        return runtime.observe().info["control.source"] == "cmd_vel"

    runtime.latch(begins_during_stop)
    assert drives(0.0) != begins_during_stop
    runtime.latch(True)
    runtime.latch(False)
    assert not any(drives(float(second)) for second in range(1, 5))
    if cure == "zero":
        runtime.drive_by_cmd_vel("", Twist(), 4.1)
    elif cure == "play":
        runtime.play(4.1)
    assert drives(6.0 if cure == "silence" else 4.2)


def test_a_small_route_is_not_done_before_it_is_driven():
    square = {"route.waypoints": "0,0; 0,0.6; 0.6,0.6; 0.6,0"}
    follower = {"controller.profile": "waypoint_follower"}
    runtime = start(track_of(), track_params=square, vehicle_params=follower)
    assert not step(runtime).agents[0].done
    assert step(runtime, times=400).agents[0].done
    assert runtime.scene.simulation.state.bodies["distance_m"][0] > 1.0
