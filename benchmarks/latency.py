"""A TCP proxy on loopback that makes a local server seem far away."""

import queue
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"


@contextmanager
def delayed(port: int, round_trip_ms: int) -> Iterator[int]:
    """Gives the port to connect to in place of `port`."""
    delay = round_trip_ms / 2000

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            # TCP's own handshake takes a round trip.
            time.sleep(2 * delay)
            with socket.create_connection((LOOPBACK, port)) as server:
                answers = threading.Thread(target=_forward, args=(server, self.request, delay), daemon=True)
                answers.start()
                _forward(self.request, server, delay)
                answers.join()

    class Proxy(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 100

    with Proxy((LOOPBACK, 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


def _forward(source: socket.socket, target: socket.socket, delay: float) -> None:
    """Reading goes on while earlier bytes wait, so that the delay does not limit how much can be sent."""
    waiting: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()

    def read() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                waiting.put((time.monotonic() + delay, data))
        waiting.put(None)

    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    threading.Thread(target=read, daemon=True).start()
    with suppress(OSError):
        for due, data in iter(waiting.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
