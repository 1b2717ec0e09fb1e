"""An rtl_tcp server on loopback that can misbehave. It serves one client, once."""

import socket
import struct
import threading
import time
from contextlib import suppress

import numpy as np

_RATE = 2


class MockRtlTcp:
    """Sends a counter at `speed` times the rate it is told, in pieces that split samples."""

    def __init__(self, speed=1.0, greeting=b"RTL0\0\0\0\5\0\0\0\x1d"):
        self.speed, self.commands = speed, {}
        self._greeting = greeting
        self._ended = threading.Event()
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(10)
        self.url = f"rtl_tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.hang_up()
        self._thread.join()
        self._server.close()

    def hang_up(self):
        self._ended.set()

    def _serve(self):
        with suppress(OSError, struct.error), self._server.accept()[0] as client:
            client.sendall(self._greeting)
            while len(self.commands) < 5:
                self.commands.update([struct.unpack(">BI", client.recv(5, socket.MSG_WAITALL))])
            self._send(client)

    def _send(self, client):
        words, due, then = 0, 0.0, time.monotonic()
        while not self._ended.wait(0.01):
            now = time.monotonic()
            due, then = due + (now - then) * self.speed * self.commands[_RATE] / 2, now
            data = np.arange(words, int(due), dtype="<u4").tobytes()
            client.sendall(data[:7])
            client.sendall(data[7:])
            words = int(due)
