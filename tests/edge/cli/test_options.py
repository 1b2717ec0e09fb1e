import argparse

import pytest

from fobprint.cli.options import add_recording_options, overrides
from fobprint.sources.base import Overrides


def parse(*arguments):
    add_recording_options(parser := argparse.ArgumentParser())
    return overrides(parser.parse_args(arguments))


@pytest.mark.parametrize(
    "rate", ["2M", "2m", "2000k", "2e6", "2000000", "2 Msps", "2MS/s", ".002G"]
)
def test_a_rate_as_people_write_it(rate):
    assert parse("--rate", rate) == Overrides(sample_rate_hz=2e6)


def test_all_three_and_none():
    assert parse() == Overrides()
    given = parse("--rate=250k", "--freq=433.92MHz", "--format=.COMPLEX16U")
    assert given == Overrides(250e3, 433_920_000, "cu8")


@pytest.mark.parametrize(
    "option",
    [
        "--freq=433.92",
        "--freq=433,920k",
        "--rate=nan",
        "--rate=-2M",
        "--rate=1e999",
        "--format=wav",
    ],
)
def test_a_bad_value_is_refused_with_an_example(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse(option)
    examples = {"--freq": "like 433.92M", "--rate": "like 2M", "--format": "cs16, cf32"}
    assert capsys.readouterr().err.endswith(f"{examples[option.partition('=')[0]]}\n")
