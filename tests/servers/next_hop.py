"""A scripted SMTP or LMTP server, for what no real one does on demand. It records what it is sent.

`script` maps the start of a command, "greeting", or "result ADDRESS" to a reply, to DROP or STALL, or to a
function that returns one of those. With `lenient`, a bare LF or CR ends a line of a message too.
"""

import re
import socketserver
import threading

DROP, STALL = "drop", "stall"
EXTENSIONS = ("8BITMIME", "DSN", "SIZE 12345678", "SMTPUTF8", "XFORWARD NAME ADDR IDENT SOURCE")


class NextHop:
    def __init__(self, protocol="smtp", script=(), *, extensions=EXTENSIONS, lenient=False, path=None):
        self.protocol, self.script, self.extensions = protocol, dict(script), extensions
        self.lenient, self.commands, self.stopped = lenient, [], threading.Event()
        #: Each has the recipients who took it, and the message as DATA carried it.
        self.deliveries = []
        kind = socketserver.ThreadingUnixStreamServer if path else socketserver.ThreadingTCPServer
        options = {"daemon_threads": True, "request_queue_size": 1024, "handle_error": lambda *_: None}
        self._server = type("Server", (kind,), options)(str(path) if path else ("127.0.0.1", 0), _Session)
        self._server.hop = self
        self.url = f"{protocol}://{path or f'127.0.0.1:{self._server.server_address[1]}'}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def messages(self, to=None):
        taken = [data for recipients, data in self.deliveries if recipients and (not to or to in recipients)]
        return [re.sub(rb"(?m)^\.", b"", data) for data in taken]


class _Session(socketserver.StreamRequestHandler):
    wbufsize = 65536

    def handle(self):
        self.hop, recipients = self.server.hop, []
        self._say(self._decide("greeting", "220 hop"))
        for line in self.rfile:
            command = line.removesuffix(b"\r\n").decode(errors="surrogateescape")
            self.hop.commands.append(command)
            verb = command[:4].upper()
            reply = self._decide(command, self._usual(verb))
            self._say(reply)
            if verb in ("MAIL", "RSET"):
                recipients = []
            elif verb == "RCPT" and reply.startswith("2"):
                recipients.append(command.partition("<")[2].rpartition(">")[0])
            elif reply.startswith("354"):
                self._take(recipients)

    def _usual(self, verb):
        if verb == {"smtp": "EHLO", "lmtp": "LHLO"}[self.hop.protocol]:
            return "".join(f"250-{line}\r\n" for line in ("hop", *self.hop.extensions)) + "250 HELP"
        known = {"DATA": "354 Go on", "QUIT": "221 Bye", "EHLO": "500 No", "LHLO": "500 No"}
        return known.get(verb, "250 Ok")

    def _take(self, recipients):
        end = re.compile(rb"[\r\n]\.[\r\n]" if self.hop.lenient else rb"\r\n\.\r\n")
        data = bytearray(b"\r\n")
        while not (found := end.search(data, max(len(data) - 70_000, 0))):
            if not (chunk := self.rfile.read1(65536)):
                raise ConnectionError
            data += chunk
        taken = []
        self.hop.deliveries.append((taken, bytes(data[2 : found.start() + 2])))
        for group in [[one] for one in recipients] if self.hop.protocol == "lmtp" else [recipients]:
            reply = self._decide(f"result {group[0]}", f"250 2.0.0 Taken for {group[0]}")
            taken += group * reply.startswith("2")
            self._say(reply)

    def _decide(self, event, usual):
        reply = next((reply for start, reply in self.hop.script.items() if event.startswith(start)), usual)
        reply = reply() if callable(reply) else reply
        if reply == STALL:
            self.hop.stopped.wait()
        if reply in (DROP, STALL):
            raise ConnectionError
        return reply

    def _say(self, reply):
        self.wfile.write(f"{reply}\r\n".encode(errors="replace"))
        self.wfile.flush()
