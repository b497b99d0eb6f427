"""A TCP relay that stops a message halfway, so that a test can kill a party at just that moment.

The first connection to carry MARK passes nothing on from there, but a hang-up still reaches the other side.
"""

import contextlib
import select
import socket
import socketserver
import threading

MARK = b"the valve shuts here"


class Valve(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Link)
        self.target_port, self.port, self.shut = target_port, self.server_address[1], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        client, sent, is_open = self.request, b"", True
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.target_port)) as far,
        ):
            while chunk := (ready := select.select([client, far], [], [])[0][0]).recv(65536):
                if ready is far:
                    client.sendall(chunk)
                elif MARK in (sent := sent + chunk) and not self.server.shut.is_set():
                    far.sendall(chunk[: max(len(chunk) - len(sent) + sent.index(MARK), 0)])
                    is_open = False
                    self.server.shut.set()
                elif is_open:
                    far.sendall(chunk)
