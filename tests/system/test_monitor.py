"""`fobprint monitor` against a real mosquitto with its default limit on queues."""

import contextlib
import os
import pty
import resource
import select
import signal
import subprocess
import sys

import msgspec
import pytest

from rigs.broker import HOST, Broker, free_port, until
from rigs.command import Running
from rigs.nodes import Nodes
from rigs.verdicts import verdict


@pytest.fixture
def broker(need):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with Broker(need("mosquitto"), queue_limit=1000) as broker:
        yield broker


@contextlib.contextmanager
def monitoring(broker, *options):
    with Running("monitor", "--mqtt", broker.url, "--json", *options) as monitor:
        monitor.until(lambda: "watching" in monitor.log)
        yield monitor


def test_it_skips_rubbish_and_duplicates_and_outlives_the_broker(broker):
    first, second = (msgspec.to_builtins(verdict()) for _ in range(2))
    with monitoring(broker) as monitor:
        with broker.listen() as car:
            car.publish("fobprint/car/verdict", b"\xff{")
            for leaf in ("verdict", "history"):
                car.publish(f"fobprint/car/{leaf}", msgspec.json.encode(first | {"new": 1}))
            car.publish("fobprint/car/status", "online")
        monitor.until(lambda: len(monitor.lines) == 2)
        broker.stop()
        broker.start()
        monitor.until(lambda: monitor.log.count("watching") == 2)
        with broker.listen() as car:
            car.publish("fobprint/car/history", msgspec.json.encode(second))
        monitor.until(lambda: len(monitor.lines) == 3)
        assert monitor.stop() == 0
    assert monitor.json() == [
        first | {"new": 1, "kind": "verdict"},
        {"node": "car", "kind": "status", "status": "online"},
        second | {"kind": "history"},
    ]
    assert "2 verdicts, 1 duplicates, 1 malformed" in monitor.log


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_record_gets_what_was_sent_while_it_was_dead(broker, tmp_path, version):
    options = ("--record", tmp_path / "pilot", "--mqtt-version", version)
    sent = [msgspec.json.encode(verdict()) for _ in range(60)]
    with broker.listen("none") as car:
        with monitoring(broker, *options) as monitor:
            for payload in sent[:30]:
                car.publish("fobprint/car/verdict", payload)
        for payload in sent[20:]:
            car.publish("fobprint/car/history", payload)
    with monitoring(broker, *options) as monitor:
        monitor.until(lambda: msgspec.json.decode(sent[-1])["id"] in "".join(monitor.lines))
        with Running("monitor", "--summary", tmp_path / "pilot", "--json") as summary:
            assert summary.wait() == 0
    assert sum(day["accept"] for day in summary.json()) == 60


def test_it_keeps_up_with_1000_nodes(broker, tmp_path):
    with Nodes(broker.port, 1000) as nodes:
        with monitoring(broker, "--record", tmp_path / "pilot") as monitor:
            monitor.until(lambda: len(monitor.lines) == 2000)  # the retained status and health
            for count in (3000, 4000, 5000):
                nodes.press()
                monitor.until(lambda: len(monitor.lines) == count)  # noqa: B023
            assert monitor.stop() == 0
        assert "1000 of 1000 nodes online; 3000 verdicts, 0 duplicates" in monitor.log


def test_a_hiccup_does_not_overflow_the_brokers_queue(broker):
    with monitoring(broker) as monitor, Nodes(broker.port, 50) as nodes:
        monitor.until(lambda: len(monitor.lines) == 100)
        monitor.process.send_signal(signal.SIGSTOP)
        for _ in range(80):
            nodes.press()
        monitor.process.send_signal(signal.SIGCONT)
        monitor.until(lambda: len(monitor.lines) == 4100)


def test_a_terminal_gets_the_live_view(broker):
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text in screen

    command = [sys.executable, "-m", "fobprint", "monitor", "--mqtt", broker.url]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as monitor:
        try:
            until(lambda: shows(b"0 of 0 nodes"))
            with broker.listen() as car:
                car.publish("fobprint/van/verdict", msgspec.json.encode(verdict("reject")))
            until(lambda: shows(b"ALARM x1: like blue"))
        finally:
            monitor.terminate()
    assert monitor.returncode == 0
    assert shows(b"\x1b[?1049l")  # it gave the screen back
    os.close(ours)
    os.close(theirs)


def test_no_broker_is_an_error():
    with Running("monitor", "--mqtt", f"{HOST}:{free_port()}") as monitor:
        assert monitor.wait() == 2
    assert "Connection refused" in monitor.log
