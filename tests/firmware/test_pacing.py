"""When presses go out: the count, the rest, the duty limit and the button."""

from itertools import pairwise

import pytest

from rigs.uno import Uno

DOWN, UP = ("button", 1), ("button", 0)


def rests_s(trace):
    return [later[0] - earlier[-1] for earlier, later in pairwise(trace.presses)]


def length_s(press):
    return press[-1] - press[0]


@pytest.mark.parametrize("sketch", ["ook", "fsk"])
def test_an_idle_board_sends_nothing(need, sketch):
    trace = Uno(need, sketch).run(10.0)
    assert (trace.lines, trace.presses, trace.tunings) == (["ready"], [], [])


def test_send_gives_count_presses_at_the_interval(need):
    trace = Uno(need, "ook").run("set frame=burst count=4 interval_ms=500", "send", 4.0)
    assert trace.lines[3:] == ["sent 1", "sent 2", "sent 3", "sent 4", "done"]
    assert len(trace.presses) == 4
    assert all(0.5 <= rest_s < 0.51 for rest_s in rests_s(trace))


def test_press_gives_one_whatever_the_count_and_says_when_it_will_end(need):
    trace = Uno(need, "ook").run("set count=5", "press", 7.0)
    (press,) = trace.presses
    due_s = int(trace.lines[2].removeprefix("ok due_ms=")) / 1000
    assert 0.09 + due_s == pytest.approx(press[-1], abs=0.03)


@pytest.mark.parametrize(
    ("sketch", "settings", "duty", "wait_s"),
    [
        ("ook", "repeats=4", 0.1, 6.0),
        ("fsk", "freq_hz=433920000", 0.1, 4.5),
        ("fsk", "freq_hz=868300000 repeats=1", 0.01, 15.0),
    ],
)
def test_the_duty_limit_outranks_the_interval(need, sketch, settings, duty, wait_s):
    trace = Uno(need, sketch).run(f"set count=3 interval_ms=200 {settings}", "send", wait_s)
    assert len(trace.presses) == 3
    for press, rest_s in zip(trace.presses, rests_s(trace), strict=False):
        assert 0.85 * duty < length_s(press) / (length_s(press) + rest_s) <= duty


def test_new_settings_do_not_cancel_the_rest_that_is_owed(need):
    steps = ["set repeats=10", "press", 4.6, "set frame=burst interval_ms=200", "press", 5.0]
    trace = Uno(need, "ook").run(*steps)
    assert rests_s(trace)[0] >= 9 * length_s(trace.presses[0])


def test_resets_do_not_get_round_the_duty_limit(need):
    once = ["set repeats=10 interval_ms=200", "press", 4.6, ("reset",), 0.05]
    trace = Uno(need, "ook").run(*once, *once)
    assert rests_s(trace)[0] >= 9 * length_s(trace.presses[1])


def test_a_run_refuses_changes_until_it_is_stopped(need):
    steps = ["set frame=burst count=9", "send", 2.5, "set count=1", "press", "stop", 5.0, "status"]
    trace = Uno(need, "ook").run(*steps)
    assert [line[:10] for line in trace.lines[3:7]] == ["sent 1", *["error busy"] * 2, "ok"]
    assert "count=9" in trace.lines[-1] and trace.lines[-1].endswith("sent=1 pending=0")
    assert len(trace.presses) == 1


@pytest.mark.parametrize(
    ("steps", "presses"),
    [
        ([*[DOWN, 0.002, UP, 0.003] * 3, DOWN, 6.0, *[UP, 0.003, DOWN, 0.002] * 3, UP], 1),
        ([DOWN, 0.1, UP, 0.5, DOWN, 0.1, UP], 2),
        ([DOWN, 0.005, UP], 0),
        ([DOWN, ("reset",)], 0),
        (["set count=2", DOWN, 0.1, UP], 2),
    ],
    ids=["bouncing and held", "twice", "a glitch", "stuck at power-up", "with a count"],
)
def test_the_button(need, steps, presses):
    trace = Uno(need, "ook").run(2.5, *steps, 5.0)
    assert len(trace.presses) == presses
    assert all(rest_s >= 2 for rest_s in rests_s(trace))
