"""Mailboxes in memory, behind just the IMAP that the watcher and recall speak. It is for the demo alone."""

import re
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from socketserver import StreamRequestHandler, ThreadingTCPServer

from imapclient.datetime_util import datetime_to_INTERNALDATE

FOLDERS = {"INBOX": "", "Junk": r"\Junk", "Trash": r"\Trash", "Sent": r"\Sent"}
_SECTION = re.compile(r"BODY\.PEEK\[(.*?)\](?:<0\.(\d+)>)?")


@dataclass
class Stored:
    raw: bytes
    arrived: datetime
    flags: str = ""


@dataclass
class Folder:
    messages: dict[int, Stored] = field(default_factory=dict)
    next_uid: int = 1

    def add(self, message: Stored) -> int:
        self.messages[self.next_uid] = message
        self.next_uid += 1
        return self.next_uid - 1


#: By user, and then by the folder's name.
Mailboxes = dict[str, dict[str, Folder]]


@contextmanager
def serving(mailboxes: Mailboxes, password: str) -> Iterator[int]:
    """Give the port, which is on loopback."""
    lock = threading.Lock()

    class Connection(StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            session = _Session(mailboxes, password)
            with suppress(OSError):
                self.wfile.write(b"* OK ready\r\n")
                while line := self.rfile.readline(65536).decode("latin-1"):
                    with lock:
                        reply = session.answer(line)
                    self.wfile.write(reply.encode("latin-1"))

    with ThreadingTCPServer(("127.0.0.1", 0), Connection) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Session:
    def __init__(self, mailboxes: Mailboxes, password: str) -> None:
        self._mailboxes, self._password = mailboxes, password
        self._folders: dict[str, Folder] = {}
        self._open = Folder()

    def answer(self, line: str) -> str:
        tag, _, rest = line.strip().partition(" ")
        try:
            words = shlex.split(rest.removeprefix("UID ").replace("(", " ").replace(")", " "))
            news = list(self._do(words[0].upper(), words[1:]))
        except (LookupError, ValueError):
            return f"{tag} NO the demo cannot do that\r\n"
        return "".join(f"* {one}\r\n" for one in news) + f"{tag} OK done\r\n"

    def _do(self, command: str, words: list[str]) -> Iterator[str]:
        match command:
            case "CAPABILITY":
                yield "CAPABILITY IMAP4rev1 MOVE UIDPLUS UNSELECT"
            case "LOGIN" if words[1] == self._password:
                self._folders = self._mailboxes[words[0]]
            case "LIST":
                yield from (f'LIST ({FOLDERS.get(name, "")}) "/" "{name}"' for name in self._folders)
            case "STATUS":
                folder = self._folders[words[0]]
                unseen = sum(r"\Seen" not in one.flags for one in folder.messages.values())
                counts = f"UIDNEXT {folder.next_uid} MESSAGES {len(folder.messages)} UNSEEN {unseen}"
                yield f'STATUS "{words[0]}" (UIDVALIDITY 1 {counts})'
            case "SELECT" | "EXAMINE":
                self._open = folder = self._folders[words[0]]
                yield from (
                    f"{len(folder.messages)} EXISTS",
                    "OK [UIDVALIDITY 1] .",
                    f"OK [UIDNEXT {folder.next_uid}] .",
                )
            case "SEARCH":
                # Other keys only narrow a search whose result the caller checks.
                found = self._among(words[words.index("UID") + 1] if "UID" in words else "1:*")
                yield " ".join(["SEARCH", *map(str, found)])
            case "FETCH":
                yield from (self._fetch(uid, " ".join(words[1:])) for uid in self._among(words[0]))
            case "MOVE":
                yield from self._move(self._among(words[0]), self._folders[words[1]])
            case _ if command not in ("NOOP", "UNSELECT", "CLOSE", "LOGOUT"):
                raise ValueError(command)

    def _among(self, uid_set: str) -> list[int]:
        last = str(max(self._open.messages, default=0))
        ranges = [sorted(map(int, one.split(":"))) for one in uid_set.replace("*", last).split(",")]
        return [uid for uid in self._open.messages if any(one[0] <= uid <= one[-1] for one in ranges)]

    def _fetch(self, uid: int, wanted: str) -> str:
        message = self._open.messages[uid]
        head, blank, body = message.raw.decode("latin-1").partition("\r\n\r\n")
        items = (
            f'UID {uid} FLAGS ({message.flags}) INTERNALDATE "{datetime_to_INTERNALDATE(message.arrived)}"'
        )
        for name, most in _SECTION.findall(wanted):
            # The whole header stands for any of its fields.
            text = {"TEXT": body, "": head + blank + body}.get(name, head + blank)[: int(most or 2**31)]
            items += f" BODY[{name.partition(' ')[0]}]{'<0>' * bool(most)} {{{len(text)}}}\r\n{text}"
        return f"{list(self._open.messages).index(uid) + 1} FETCH ({items})"

    def _move(self, uids: list[int], target: Folder) -> Iterator[str]:
        if new := [target.add(self._open.messages.pop(uid)) for uid in uids]:
            yield f"OK [COPYUID 1 {','.join(map(str, uids))} {','.join(map(str, new))}] moved"
