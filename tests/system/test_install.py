"""The package as users get it: from a wheel or a git URL, away from the checkout."""

import shutil
import sys
import zipfile

import pytest

from fobprint.cli.main import COMMANDS
from rigs.checkout import ROOT, run


@pytest.fixture(scope="module")
def files(need):
    """What a commit of the working tree would hold."""
    listing = run(need("git"), "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    return [name for name in listing.split("\0") if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def repository(files, tmp_path_factory):
    """A repository of the working tree, with the private files that a user's checkout gathers."""
    folder = tmp_path_factory.mktemp("repository")
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run(*git, *command, cwd=folder)
    for name in ("ansible/inventory.yml", "ansible/host_vars/car.yml", "ansible/broker.key"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("secret")
    return folder


@pytest.fixture(scope="module")
def wheel(need, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(need("uv"), "build", "--wheel", "--out-dir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture
def install(need, tmp_path):
    """Installs a requirement in a new venv, and gives that venv's folder of programs."""

    def into_new_venv(requirement):
        uv, venv = need("uv"), tmp_path / "venv"
        lock = ROOT / "requirements/workstation.txt"
        run(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
        run(uv, "pip", "install", "-p", venv, "--constraints", lock, requirement, cwd=tmp_path)
        return venv / "bin"

    yield into_new_venv
    shutil.rmtree(tmp_path / "venv", ignore_errors=True)  # TensorFlow alone is over a gigabyte


def test_the_wheel_holds_the_shipped_files_and_nothing_that_git_ignores(wheel, files):
    expected = {}
    for name in files:
        top, _, rest = name.partition("/")
        if top in ("edge", "trainer"):
            expected[rest] = name
        elif top in ("ansible", "firmware", "models", "requirements"):
            expected[f"fobprint_trainer/{name}"] = name
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == set(expected)
        for packed, name in expected.items():
            if (ROOT / name).is_symlink():
                assert archive.read(packed) == (ROOT / name).read_bytes()


def test_a_base_install_runs_without_the_workstations_libraries(install, wheel, tmp_path):
    programs = install(wheel)
    installed = {path.name for path in programs.parent.glob("lib/*/site-packages/*")}
    assert "numpy" in installed
    assert not installed & {"tensorflow", "keras", "sklearn", "scipy"}
    assert "verify" in run(programs / "fobprint", "--help", cwd=tmp_path)
    for command in COMMANDS:
        assert "usage:" in run(programs / "fobprint", command, "--help", cwd=tmp_path)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_with_the_train_extra_runs_the_demo(origin, install, request, tmp_path):
    if origin == "wheel":
        url = request.getfixturevalue("wheel").as_uri()
    else:
        url = "git+" + request.getfixturevalue("repository").as_uri()
    output = run(install(f"fobprint[train] @ {url}") / "fobprint", "demo", cwd=tmp_path)
    for verdict in ("accept", "reject", "unrelated"):
        assert verdict in output
