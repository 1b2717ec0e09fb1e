import sys

import pytest

from fobprint.cli.main import main
from fobprint.sources import board as board_module
from fobprint.sources.board import Board
from fobprint_trainer import firmware_tools as tools
from fobprint_trainer.shipped import shipped
from rigs.uno import Uno, bootloader


@pytest.fixture
def edited(need, tmp_path, monkeypatch):
    """Appends a line to a copy of the OOK sketch, which the commands then take as shipped."""
    need("arduino-builder")
    source = tools.export("ook", tmp_path / "edited") / "frames.h"
    monkeypatch.setattr(tools, "shipped", lambda _: tmp_path / "edited")
    return lambda line: source.write_text(f"{source.read_text()}{line}\n")


def test_build_compiles_both_sketches_without_a_warning(need, tmp_path, capsys):
    need("arduino-builder")
    folder = tmp_path / "my fobs"
    assert main(["firmware", "build", "--board", "nano", "-o", str(folder)]) == 0
    output = capsys.readouterr()
    assert output.err == ""
    for sketch, image in zip(["ook", "fsk"], output.out.splitlines(), strict=True):
        assert f"sketch={sketch}" in Uno(need, image).run("status").lines[1]


def test_a_warning_about_our_code_is_shown(edited, tmp_path, capsys):
    edited("inline void careless(int forgotten) {}")
    assert main(["firmware", "build", "ook", "-o", str(tmp_path)]) == 0
    assert "forgotten" in capsys.readouterr().err


def test_a_failed_build_gives_the_cause_and_keeps_the_last_image(edited, tmp_path, capsys):
    edited("Nonsense here;")
    (tmp_path / "ook_fob.hex").write_text("earlier")
    assert main(["firmware", "build", "ook", "-o", str(tmp_path)]) == 2
    assert "Nonsense" in capsys.readouterr().err
    assert (tmp_path / "ook_fob.hex").read_text() == "earlier"


@pytest.mark.parametrize("name", tools.SKETCHES.values())
def test_shared_code_exists_once_and_is_linked_into_each_sketch(name):
    firmware = shipped("firmware")
    for shared in (firmware / "common").iterdir():
        assert (firmware / name / shared.name).samefile(shared)


def test_export_writes_plain_files_and_never_overwrites(tmp_path, capsys):
    assert main(["firmware", "export", "-o", str(tmp_path)]) == 0
    header = tmp_path / "fsk_fob/fob.h"
    assert header.is_file() and not header.is_symlink()
    header.write_text("my edits")
    assert main(["firmware", "export", "fsk", "-o", str(tmp_path)]) == 2
    assert "exists" in capsys.readouterr().err
    assert header.read_text() == "my edits"


@pytest.mark.parametrize(
    ("board", "sketch"), [("uno", "ook"), pytest.param("nano-old", "fsk", marks=pytest.mark.slow)]
)
def test_flash_takes_a_blank_board_to_a_press(need, board, sketch, capsys, monkeypatch):
    """The real avrdude talks to the real bootloader, whose wait the rig draws out."""
    need("avrdude")
    monkeypatch.setattr(board_module, "BOOT_S", 60)
    monkeypatch.setattr(board_module, "REPLY_S", 60)
    with Uno(need, bootloader(need, board)).plugged() as uno:
        status = main(["firmware", "flash", sketch, "--board", board, "--port", uno.port])
        assert (status, *capsys.readouterr()) == (0, f"{uno.port} runs the {sketch} sketch\n", "")
        with Board(uno.port) as flashed:
            flashed.press()
        assert len(uno.trace().presses) == 1


@pytest.mark.parametrize(("port", "cause"), [([], "--port"), (["--port", "nil"], "no serial port")])
def test_flash_never_guesses_a_port(port, cause, capsys):
    assert main(["firmware", "flash", *port]) == 2
    assert cause in capsys.readouterr().err


def test_without_a_compiler_it_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["firmware", "build", "-o", str(tmp_path)]) == 2
    assert "arduino-cli core install arduino:avr" in capsys.readouterr().err


STAND_IN_CLI = """
import argparse, pathlib
parser = argparse.ArgumentParser(allow_abbrev=False)
commands = parser.add_subparsers(dest="command")
build, upload = commands.add_parser("compile"), commands.add_parser("upload")
for option in ("--fqbn", "--warnings", "--build-path", "sketch"):
    build.add_argument(option, type=pathlib.Path)
for option in ("--fqbn", "--port", "--input-file"):
    upload.add_argument(option, type=pathlib.Path, required=True)
upload.add_argument("--verify", action="store_true")
args = parser.parse_args()
if args.command == "compile":
    (args.build_path / f"{args.sketch.name}.ino.hex").write_text(str(args.fqbn))
else:
    args.port.write_text(args.input_file.read_text())
"""


def test_arduino_cli_is_used_where_it_is_installed(tmp_path, monkeypatch):
    """Debian has no arduino-cli. The stand-in takes the options that its manual gives."""
    program = tmp_path / "arduino-cli"
    program.write_text(f"#!{sys.executable}{STAND_IN_CLI}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    image, _ = tools.build("fsk", tools.TARGETS["nano-old"], tmp_path)
    tools.upload(image, tools.TARGETS["nano-old"], str(tmp_path / "port"))
    assert (tmp_path / "port").read_text() == "arduino:avr:nano:cpu=atmega328old"
