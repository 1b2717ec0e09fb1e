"""Board against the real sketches, in simavr behind a pty."""

import os
import threading
import time

import pytest
import serial

from fobprint.errors import ConfigError
from fobprint.sources import board as board_module
from fobprint.sources.board import Board, BoardError
from rigs.uno import Uno


@pytest.fixture
def uno(need):
    with Uno(need, "ook").plugged() as plugged:
        yield plugged


def test_press_returns_when_the_press_has_left_the_air(uno):
    with Board(uno.port, ["frame=burst", "payload=BEEF"]) as board:
        assert (board.status["sketch"], board.status["payload"]) == ("ook", "beef")
        for count in (1, 2):
            board.press()
            lengths_s = [press[-1] - press[0] for press in uno.trace().presses]
            assert lengths_s == pytest.approx([0.0034] * count, rel=0.01)


def test_a_refused_setting_is_named_and_changes_nothing(uno):
    with Board(uno.port) as board:
        with pytest.raises(BoardError, match="unit_us must be a whole number from 50 to 1000"):
            board.configure(["frame=hcs", "unit_us=5"])
        board.configure(["count=2"])
        assert board.status["frame"] == "ev1527"


@pytest.mark.parametrize("setting", ["count=1\nsend", "count=1 repeats=9", "hcs", "count=1\n"])
def test_a_setting_cannot_carry_a_command(uno, setting):
    with pytest.raises(ConfigError, match="NAME=VALUE"), Board(uno.port, [setting]):
        pass
    with Board(uno.port) as board:  # and the port was let go
        assert board.status["sent"] == "0"


def test_a_board_that_does_not_reset_is_taken_over_in_mid_run(need, monkeypatch):
    monkeypatch.setattr(board_module, "BOOT_S", 0.1)
    with Uno(need, "ook").plugged(resets=False) as uno:
        with serial.Serial(uno.port, timeout=0.5) as terminal:
            while b"ok" not in terminal.read_until(b"pending"):
                terminal.write(b"set frame=burst count=1000\n")
            terminal.write(b"send\nset count=2")
        with Board(uno.port) as board:
            assert (board.status["count"], board.status["pending"]) == ("1000", "0")
            board.press()


def test_a_reset_that_comes_after_the_greeting_is_waited_out(uno, monkeypatch):
    def lose_the_first_line(board, line):
        monkeypatch.undo()
        os.close(os.open(uno.port, os.O_NOCTTY))

    monkeypatch.setattr(Board, "_send", lose_the_first_line)
    with Board(uno.port) as board:
        assert board.status["sketch"] == "ook"
    assert uno.trace().lines.count("ready") >= 2


def test_leaving_calls_off_a_press_that_waits(need):
    with Uno(need, "ook").plugged() as uno:
        with Board(uno.port, ["interval_ms=3600000"]) as board:
            board._ask("press")
        deadline = time.monotonic() + 20
        while uno.trace().lines[-1] != "ok":
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_missing_cc1101_is_named(need):
    with (
        Uno(need, "fsk", radio="absent").plugged() as uno,
        Board(uno.port) as board,
        pytest.raises(BoardError, match="CC1101 does not answer"),
    ):
        board.press()


@pytest.mark.parametrize(
    ("mishap", "cause"), [("unplug", "lost the board"), ("reset", "restarted")]
)
def test_a_mishap_while_waiting_ends_the_press(uno, mishap, cause):
    act = uno.unplug if mishap == "unplug" else lambda: os.close(os.open(uno.port, os.O_NOCTTY))
    with Board(uno.port, ["interval_ms=600000"]) as board:
        threading.Timer(0.2, act).start()
        with pytest.raises(BoardError, match=cause):
            board.press()


def test_a_port_in_use_is_named(uno):
    with Board(uno.port), pytest.raises(BoardError, match="another program"), Board(uno.port):
        pass


def test_a_path_that_is_no_port_is_named_and_left_alone(tmp_path):
    with pytest.raises(BoardError, match="no such serial port"), Board(str(tmp_path / "tty")):
        pass
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(BoardError, match="as a serial port"), Board(str(tmp_path / "notes")):
        pass
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_port_with_no_sketch_says_how_to_get_one(monkeypatch):
    monkeypatch.setattr(board_module, "BOOT_S", 0.1)
    monkeypatch.setattr(board_module, "REPLY_S", 0.5)
    ends = os.openpty()
    with pytest.raises(BoardError, match="firmware flash"), Board(os.ttyname(ends[1])):
        pass
    for end in ends:
        os.close(end)


def test_a_sketch_of_another_version_is_refused(uno, monkeypatch):
    monkeypatch.setattr(board_module, "PROTOCOL", "2")
    with pytest.raises(BoardError, match="another version"), Board(uno.port):
        pass
