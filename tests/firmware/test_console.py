import random

import pytest

from rigs.uno import Uno

BAD_LINES = {
    "ook": [
        ("launch", "the commands are"),
        ("set", "the commands are"),
        ("send 5", "the commands are"),
        ("set count", "not NAME=VALUE"),
        ("set count = 5", "not NAME=VALUE"),
        ("set count=5 colour=red", "colour=red is not"),
        ("set freq_hz=433920000", "not NAME=VALUE"),
        ("set count=", "count must be"),
        ("set count=0", "from 1 to 100000"),
        ("set count=-1", "count must be"),
        ("set count=4294967297", "count must be"),
        ("set count=1,000", "count must be"),
        ("set count=1e3", "count must be"),
        ("set count=2 count=3", "repeats a name"),
        ("set interval_ms=199", "from 200"),
        ("set interval_ms=2.5", "whole number"),
        ("set frame=keeloq", "one of: ev1527 hcs burst"),
        ("set frame=hcs payload=a5c33c", "7 hex digits for hcs"),
        ("set payload=a5c33g", "6 hex digits"),
        ("set payload=" + "f" * 60, "6 hex digits"),
        ("set repeats=23", "1000 ms at most"),
        ("set frame=hcs unit_us=1000 repeats=100", "1000 ms at most"),
        ("set count=5" + " " * 200 + "x", "too long"),
        ("set count=5\0" + "0", "not plain ASCII"),
        ("set count=５", "not plain ASCII"),  # noqa: RUF001
        ("set " + " ".join(f"{name}=1" for name in "abcdefghijklmnop"), "not NAME=VALUE"),
    ],
    "fsk": [
        ("set freq_hz=406000000", "both tones must lie"),
        ("set freq_hz=433060000", "both tones must lie"),
        ("set freq_hz=434700000 deviation_hz=100000", "both tones must lie"),
        ("set freq_hz=433.92", "whole number"),
        ("set power_dbm=3", "one of"),
        ("set power_dbm=12", "from -30 to 10"),
        ("set payload=abc", "1 to 16 bytes"),
        ("set payload=", "1 to 16 bytes"),
        ("set payload=" + "ab" * 17, "1 to 16 bytes"),
        ("set rate_baud=1000 repeats=5", "1000 ms at most"),
    ],
}


@pytest.mark.parametrize("sketch", BAD_LINES)
def test_a_bad_line_gets_one_error_and_changes_nothing(need, sketch):
    lines, causes = zip(*BAD_LINES[sketch], strict=True)
    trace = Uno(need, sketch).run("status", *(s for line in lines for s in (line, "status")), 3.0)
    _, status, *replies = trace.lines
    assert replies[1::2] == [status] * len(lines)
    for reply, cause in zip(replies[::2], causes, strict=True):
        assert reply.startswith("error ") and cause in reply
    assert trace.presses == []


@pytest.mark.parametrize(
    "typed",
    [
        b"set frame=hcs count=7\r",
        b"set frame=hcs count=7\r\n",
        b"\n \n  SET\tcount=007   Frame=HCS \n",
        b"set frame=hcs count=8\x7f7\n",
    ],
)
def test_a_line_means_the_same_however_a_terminal_sends_it(need, typed):
    uno = Uno(need, "ook")
    clean = uno.run("set frame=hcs count=7").lines
    assert "frame=hcs payload=0a5c33c count=7" in clean[1]
    assert uno.run(typed).lines == clean


def test_every_setting_fits_on_one_line(need):
    words = (
        f"frame=manchester payload={'ab' * 16} count=100000 interval_ms=3600000 repeats=10 "
        "rate_baud=20000 freq_hz=315000000 deviation_hz=100000 power_dbm=-30"
    )
    assert words in Uno(need, "fsk").run(f"set {words}").lines[1]


def test_pasted_lines_that_overrun_the_buffer_are_never_obeyed_in_part(need):
    trace = Uno(need, "ook").run(b"set count=12345\n" * 30, 0.2, "status")
    errors = [line for line in trace.lines if line.startswith("error")]
    assert len(errors) == 1 and "input was lost" in errors[0]
    assert all("count=12345 " in line for line in trace.lines if line.startswith("ok"))
    assert trace.lines[-1].startswith("ok")


@pytest.mark.parametrize("sketch", ["ook", "fsk"])
def test_line_noise_sends_nothing_and_changes_nothing(need, sketch):
    rng = random.Random(1)
    noise = [rng.randbytes(rng.randrange(1, 300)) for _ in range(20)]
    trace = Uno(need, sketch).run("status", *noise, 0.2, "?", "status", 2.5)
    assert trace.lines[-1] == trace.lines[1]
    assert trace.presses == []
