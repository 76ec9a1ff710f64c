"""Attacks that an operator starts and stops, whatever their triggers say."""

from support.attack_bench import Bench, at, attack, stage


def start(bench):
    bench.attack.start(5 * bench.ticks, bench.nodes)


def test_it_runs_from_the_start_to_the_stop_whatever_its_triggers_say():
    late = stage(until=2, stage_start_trigger=at(99))
    bench = Bench(attack(late, start_trigger=at(99), stop_trigger=at(1), requirements=at(99)))
    assert bench.numbers(1) == [[1]]
    start(bench)
    assert bench.numbers(3) == [[], [], []]
    bench.attack.stop()
    assert bench.numbers(1) == [[5]]
    assert (bench.attack.status, bench.attack.effect["dropped"]) == ("stopped", 3)


def test_a_trigger_that_still_holds_does_not_undo_a_stop():
    bench = Bench(attack(stage()))
    assert bench.numbers(2) == [[1], []]
    bench.attack.stop()
    assert bench.numbers(3) == [[3], [4], [5]]


def test_one_that_is_over_starts_again():
    bench = Bench(attack(stage(until=2)))
    assert bench.numbers(3) == [[1], [], [3]]
    start(bench)
    start(bench)
    assert bench.numbers(2) == [[], []]


def test_it_waits_for_its_targets():
    bench = Bench(attack(stage(), start_trigger=None), nodes=())
    start(bench)
    bench.join("cav-1")
    assert bench.numbers(2) == [[1], []]
