"""A connection to a server on this machine that can be cut. moto would lose its objects if it were killed."""

import select
import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class _Relay(socketserver.BaseRequestHandler):
    server: "Line"

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection(self.server.target) as far:
            other_end = {self.request: far, far: self.request}
            while not self.server.is_cut:
                for end in select.select(list(other_end), [], [], 0.1)[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other_end[end].sendall(data)


class Line(socketserver.ThreadingTCPServer):
    """`url` reaches the server whose address is given."""

    daemon_threads = True

    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = ("127.0.0.1", urlsplit(target).port or 80)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.is_cut = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cut(self, seconds: float) -> None:
        self.is_cut = True
        time.sleep(seconds)
        self.is_cut = False

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()
