"""Many nodes, each on a connection of its own, driven from one thread."""

import contextlib
import time

import msgspec
import paho.mqtt.client as paho

from rigs.broker import HOST
from rigs.verdicts import health, verdict


class Nodes(contextlib.AbstractContextManager):
    def __init__(self, port, count):
        self.clients = {}
        for name in (f"car{number:04d}" for number in range(count)):
            self.clients[name] = client = paho.Client(paho.CallbackAPIVersion.VERSION2, name)
            client.max_inflight_messages = 0
            client.will_set(f"fobprint/{name}/status", "offline", 1, True)
            client.connect(HOST, port, keepalive=600)
            while not client.is_connected():
                client.loop_read()
                time.sleep(0.0001)
            client.publish(f"fobprint/{name}/status", "online", 1, True)
            self.report(name)

    def report(self, name):
        self._send(name, "health", health(node=name), retain=True)

    def press(self, names=None):
        for name in names or self.clients:
            self._send(name, "verdict", verdict(node=name))

    def _send(self, name, leaf, message, retain=False):
        client = self.clients[name]
        client.publish(f"fobprint/{name}/{leaf}", msgspec.json.encode(message), 1, retain)
        client.loop_read()

    def __exit__(self, *_):
        for client in self.clients.values():
            client.socket().close()
