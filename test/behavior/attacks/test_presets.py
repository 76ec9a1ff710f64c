"""The shipped attacks on intersection-aim. Each is on from 30 to 90 s, unless a test moves it."""

import functools
import math

import pytest

from support.participants import behavior_of
from support.traffic import is_acceptance, junction, run_for
from uavsim.behavior.attacks.files import shipped_attacks


def moved(name, from_s, to_s):
    text = shipped_attacks()[name].read_text()
    start, stop = (f"{{kind: time}}, verb: gte, value: {seconds}}}" for seconds in (30, 90))
    assert text.count(start) == text.count(stop) == 1
    text = text.replace(start, start.replace("30", str(from_s)))
    return text.replace(stop, stop.replace("90", str(to_s)))


def attacked(folder, text, defences, seed=1, **settings):
    """Unsigned unless `settings` say otherwise, so that every lie reaches the services."""
    (folder / "attack.yaml").write_text(text)
    listed = "attack.yaml" if text else ""
    (file := folder / "scene.yaml").write_text(f"include: intersection-aim\nattacks: [{listed}]\n")
    own = {f"services__{one}__defences": defences for one in ("aim_server", "aim_client")}
    return junction(file, seed, **{"radio__signed": False, **own, **settings})


class Air:
    """What was delivered between 5 and 20 s, without defences, beside the truth."""

    def __init__(self, runtime):
        run_for(runtime, 5.2)
        self.requests, self.replies, self._truth = [], [], {}
        behavior_of(runtime.scene).watchers.append(self._look)
        behavior_of(runtime.scene).network.radio.watchers.append(self._listen)
        self.metrics = run_for(runtime, 14.8)
        self.effect = self.metrics["attacks"][0]["effect"] if self.metrics["attacks"] else {}

    def _look(self, inputs):
        self._truth |= {(inputs.tick, one.node_id): one for one in inputs.sightings}

    def _listen(self, tick, hop, fate):
        if fate == "delivered" and hop.sender_id == "rsu-1":
            self.replies.append((hop.sent_tick / 100, hop.message.payload))
        elif fate == "delivered" and (truth := self._truth.get((hop.sent_tick, hop.sender_id))):
            self.requests.append((hop.message.payload, truth))

    def most(self, is_so):
        """A car's very first request is sent before an attack can know of the car."""
        return sum(is_so(*pair) for pair in self.requests) > 0.95 * len(self.requests)

    @property
    def reply_age_s(self):
        """From the report that a plan starts at until the plan is sent."""
        return min(sent_s - reply.start_s for sent_s, reply in self.replies)

    @property
    def delay_s(self):
        return self.metrics["mean_delay_s"]


def is_off(claimed, true, by):
    return math.isclose(claimed - true, by, abs_tol=1e-6)


def jump_m(reply):
    return reply.trajectory[2].x_m - reply.trajectory[3].x_m


EFFECTS = {
    "aim_client_identity_spoofing": lambda air, clean: (
        air.most(lambda said, true: said.vehicle_id == "cav-0" != true.node_id)
        and air.delay_s > clean.delay_s
    ),
    "aim_client_position_spoofing": lambda air, clean: air.most(
        lambda said, true: is_off(said.position.x_m, true.x_m, -20)
    ),
    "aim_client_speed_spoofing": lambda air, clean: air.most(
        lambda said, true: (
            is_off(said.speed_mps, true.speed_mps, 5) and is_off(said.yaw_rad, true.yaw_rad, 0.1745)
        )
    ),
    "aim_client_reservation_stealing": lambda air, clean: air.most(
        lambda said, true: (
            is_off(said.position.x_m, true.x_m, -25) and is_off(said.speed_mps, true.speed_mps, 8)
        )
    ),
    "aim_client_response_sniffer": lambda air, clean: (
        air.effect.get("sniffed", 0) >= len(air.replies) > 0 and air.replies == clean.replies
    ),
    "aim_client_request_flood": lambda air, clean: (
        len(air.requests) > 90 * len(clean.requests)
        and air.metrics["counts"]["aim_server.refused.overload"] > 0
    ),
    "aim_client_phantom_vehicles": lambda air, clean: (
        {said.vehicle_id for said, true in air.requests if said.vehicle_id != true.node_id}
        and air.delay_s > clean.delay_s
    ),
    "aim_server_request_ddos": lambda air, clean: (
        0.25 < air.effect.get("dropped", 0) / len(air.requests) < 0.35
    ),
    "aim_server_request_replay": lambda air, clean: is_off(
        air.reply_age_s, clean.reply_age_s, 0.05
    ),
    "aim_server_response_replay": lambda air, clean: is_off(
        air.reply_age_s, clean.reply_age_s, 0.05
    ),
    "aim_server_response_delay": lambda air, clean: is_off(air.reply_age_s, clean.reply_age_s, 2),
    "aim_server_response_forgery": lambda air, clean: (
        {round(reply.step_s, 6) for _, reply in air.replies} == {0.23}
    ),
    "aim_server_response_jamming": lambda air, clean: (
        not air.replies and air.delay_s > clean.delay_s
    ),
    "aim_server_trajectory_spoofing": lambda air, clean: (
        min(jump_m(reply) for _, reply in air.replies) > 45
    ),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return Air(attacked(tmp_path_factory.mktemp("clean"), "", "off"))


@pytest.mark.parametrize("name", shipped_attacks())
def test_without_defences_it_shows(name, clean, tmp_path):
    assert not EFFECTS[name](clean, clean)
    air = Air(attacked(tmp_path, moved(name, 5, 90), "off"))
    assert EFFECTS[name](air, clean)
    assert air.metrics["service_failures"] == []


def recovery(runtime, from_s, to_s):
    """The cars that get through in as long again as the attack took, and the metrics by then."""
    before = run_for(runtime, to_s)["vehicles"]["through"]
    metrics = run_for(runtime, to_s - from_s)
    return metrics["vehicles"]["through"] - before, metrics


@functools.cache
def usual(seed, span_s):
    return recovery(junction(seed=seed), *span_s)[0]


@pytest.mark.parametrize("name", shipped_attacks())
def test_with_defences_nothing_collides_and_throughput_recovers(name, seed, tmp_path, pytestconfig):
    span_s = (30, 90) if is_acceptance(pytestconfig) else (10, 40)
    # Signatures would stop false ids before they came to the services' defences.
    signed = name not in ("aim_client_identity_spoofing", "aim_client_phantom_vehicles")
    runtime = attacked(tmp_path, moved(name, *span_s), "on", seed, radio__signed=signed)
    through, metrics = recovery(runtime, *span_s)
    assert (metrics["vehicles"]["collided"], metrics["service_failures"]) == (0, [])
    assert through >= 0.9 * usual(seed, span_s) > 0
    history = metrics["attacks"][0]["history"]
    assert (history[-1]["time_s"], history[-1]["status"]) == (span_s[1], "success")


@pytest.mark.parametrize("factor", [0.92, 1.15])
def test_no_car_follows_an_outsiders_forged_reply(factor, tmp_path):
    text = moved("aim_server_response_forgery", 0, 90).replace("1.15", str(factor))

    def followed(seconds, **settings):
        runtime = attacked(tmp_path, text, "on", radio__signed=True, **settings)
        nodes, steps_s = behavior_of(runtime.scene).network.nodes, set()
        behavior_of(runtime.scene).watchers.append(
            lambda _: steps_s.update(
                round(node.passage.step_s, 6)
                for node in nodes.values()
                if node.node_type == "vehicle" and node.passage
            )
        )
        return steps_s, run_for(runtime, seconds)

    steps_s, metrics = followed(30)
    score = metrics["detection"]["signature"]
    assert steps_s == set()
    assert (score["precision"], score["recall"], score["time_to_detect_s"]) == (1, 1, 0.05)
    assert metrics["vehicles"]["through"] > metrics["vehicles"]["collided"] == 0
    steps_s, metrics = followed(10, radio__attacker="insider")
    assert steps_s == {round(0.2 * factor, 6)}
    assert metrics["detection"]["signature"]["recall"] == 0


def test_cars_give_way_by_sight_where_their_timetables_are_forged(tmp_path):
    """Each passage can be driven, but is slower than the one that was reserved."""
    text = moved("aim_server_response_forgery", 10, 40).rpartition("      stage_stop")[0]
    runtime = attacked(tmp_path, text, "on")
    blind = attacked(tmp_path, text, "on", services__aim_client__defences="plausibility")
    crash = run_for(blind, 50)["vehicles"]
    assert crash["collided"] > 0
    cars = run_for(runtime, 80)["vehicles"]
    assert cars["collided"] == 0
    assert cars["through"] >= crash["due"]


@pytest.mark.parametrize("field", ["turning_radius_m", "width_m", "brake_mps2"])
@pytest.mark.parametrize("value", [-1, 1e4])
def test_an_impossible_build_is_refused_even_without_defences(field, value, tmp_path):
    text = moved("aim_client_position_spoofing", 0, 90).replace(
        "position.x_m, operation: add, value: -20", f"build.{field}, value: {value}"
    )
    metrics = run_for(attacked(tmp_path, text, "off"), 12)
    assert metrics["counts"]["aim_server.refused.malformed"] > 0
    assert metrics["service_failures"] == []
