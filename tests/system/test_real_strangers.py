"""Whole commands on other people's captures: who gets in, and who does not."""

import pytest

from rigs.depot import accepted, fobprint, rulings, succeed


def train(folder, **fobs):
    for name, paths in fobs.items():
        (folder / "data" / name).mkdir(parents=True)
        for path in paths:
            (folder / "data" / name / path.name).symlink_to(path)
    succeed("train", folder / "data", "-o", folder / "model", "--model", "mda")
    return folder / "model"


def test_a_module_that_sends_a_remotes_code_is_refused_on_any_carrier(recordings, tmp_path):
    *buttons, fourth = sorted((recordings / "replay-ook-ysrf34t/genuine_remote").iterdir())
    model, module = train(tmp_path, remote=buttons), recordings / "replay-ook-ysrf34t/replay_module"
    assert accepted(model, fourth) == ["remote"]
    assert accepted(model, module) == accepted(model, module, "--freq", "433.81M") == [None] * 4


@pytest.fixture(scope="module")
def remote(recordings, tmp_path_factory):
    files = sorted((recordings / "remotes-single/brennstuhl_rcs2044").iterdir())
    others = [path for path in files if path not in files[::3]]
    return train(tmp_path_factory.mktemp("remote"), remote=files[::3]), others


def test_a_remotes_other_payloads_are_accepted(remote):
    model, others = remote
    # In this one a second transmitter sends over it on the same frequency.
    clean = [path for path in others if not path.name.startswith("gfile091")]
    assert fobprint("verify", model, *clean).status == 0


def test_other_traffic_raises_no_alarm(remote, recordings):
    folders = [recordings / "ambient-433", *recordings.glob("carfobs-*")]
    verdicts = [verdict for verdict, _, _ in rulings(remote[0], *folders)]
    assert "accept" not in verdicts
    assert verdicts.count("reject") <= 0.05 * len(verdicts)


def test_units_of_the_same_make_on_another_receiver_are_refused(recordings, tmp_path):
    units = {unit.name: unit.iterdir() for unit in (recordings / "watchman-same-rx").iterdir()}
    assert set(accepted(train(tmp_path, **units), recordings / "watchman-other-rx")) == {None}
