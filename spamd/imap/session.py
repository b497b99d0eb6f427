"""One connection to one account: the only code that sends IMAP commands.

Only `move` changes a mailbox. All else opens folders with EXAMINE and fetches with BODY.PEEK. Every wait
and every fetch is bounded. A message that the server will not give is left out, and the session goes on.
"""

import select
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event
from typing import Any

from imapclient import IMAPClient, exceptions

from spamd.imap import replies
from spamd.imap.accounts import Account
from spamd.imap.folders import Folder
from spamd.imap.login import ImapError, explain, hang_up, logged_in
from spamd.imap.replies import FetchedHeader, FolderStatus
from spamd.mail.headers import value
from spamd.mail.identity import BODY_PREFIX

HEADER_BYTES = 64 * 1024
#: Of a larger message only the start is learned. It is above Postfix's default limit on size.
MESSAGE_BYTES = 12 * 1024 * 1024
_HEADER_ITEMS = (
    "FLAGS",
    "INTERNALDATE",
    f"BODY.PEEK[HEADER]<0.{HEADER_BYTES}>",
    f"BODY.PEEK[TEXT]<0.{BODY_PREFIX}>",
)
_HEADERS_A_COMMAND = 200
_UIDS_A_COMMAND = 700  # Keeps a line within the 8,192 bytes that RFC 7162 advises.
_CHANGES = "(MessageNew MessageExpunge FlagChange)"


@contextmanager
def connect(account: Account, timeout: float) -> Iterator["ImapSession"]:
    try:
        session = ImapSession(partial(logged_in, account, timeout))
        try:
            session.learn_namespaces()
            yield session
            with suppress(OSError, exceptions.IMAPClientError):
                session.client.logout()
        finally:
            hang_up(session.client)
    except (OSError, exceptions.IMAPClientError) as error:
        raise explain(error, timeout) from None


class ImapSession:
    def __init__(self, log_in: Callable[[], IMAPClient]) -> None:
        self._log_in, self.client = log_in, log_in()
        self._open: tuple[str, FolderStatus] | None = None
        self._namespaces: dict[str, bool] = {}
        #: Fetches of mail that the server refused, or hung up on.
        self.failed_fetches = 0
        self.can_idle, self.has_modseq = self._can("IDLE"), self._can("CONDSTORE")
        unseen_or_modseq = "HIGHESTMODSEQ" if self.has_modseq else "UNSEEN"
        self._status_items = f"(UIDVALIDITY UIDNEXT MESSAGES {unseen_or_modseq})"

    @property
    def _imap(self) -> Any:
        return self.client._imap

    def learn_namespaces(self) -> None:
        own, others, public = self.client.namespace() if self._can("NAMESPACE") else (None, None, None)
        for spaces, shared in ((others, True), (public, True), (own, False)):
            self._namespaces |= {prefix.decode("latin-1"): shared for prefix, _ in spaces or ()}

    def list_folders(self) -> tuple[list[Folder], dict[str, FolderStatus]]:
        """List the folders, with their statuses if the server can tell them in the same command."""
        self._close()
        options = []
        if self._can("LIST-STATUS"):
            options = [f"RETURN ({'SPECIAL-USE ' * self._can('SPECIAL-USE')}STATUS {self._status_items})"]
        if not self._command("LIST", '""', '"*"', *options):
            raise ImapError("the server refused to list the folders: see its log")
        said = self._imap.untagged_responses
        folders = list(replies.folders(said.get("LIST", ()), self._namespaces))
        return folders, dict(replies.statuses(said.get("STATUS", ())))

    def status(self, name: str) -> FolderStatus | None:
        self._command("STATUS", replies.quoted(name), self._status_items)
        said = replies.statuses(self._imap.untagged_responses.get("STATUS", ()))
        return next((status for _, status in said), None)

    def examine(self, name: str) -> FolderStatus | None:
        """Open a folder for the calls below. None means that it is gone, or closed to us."""
        if not self._open or self._open[0] != name:
            self._open = None
            if self._imap.select(replies.quoted(name), readonly=True)[0] != "OK":
                return None
            said = self._imap.untagged_responses
            items = ("UIDVALIDITY", "UIDNEXT", "EXISTS", "HIGHESTMODSEQ")
            self._open = name, FolderStatus(*(int(said.get(item, [0])[-1]) for item in items))
        return self._open[1]

    def newest(self, uids: range, most: int) -> list[int]:
        """Return the last of the UIDs in a range, at a cost that the folder's size does not raise."""
        if not (uids and self._open and (last := self._open[1].messages)):
            return []
        window = f"{max(last - 2 * most, 1)}:*"  # With room for mail that came after the range.
        found = self.client.search([window, "UID", f"{uids[0]}:{uids[-1]}"])
        return sorted(uid for uid in found if uid in uids)[-most:]

    def present(self, uids: Sequence[int]) -> set[int]:
        sets = (",".join(map(str, batch)) for batch in _batches(uids, _UIDS_A_COMMAND))
        return {uid for uid_set in sets for uid in self.client.search(["UID", uid_set])}

    def search(self, *criteria: object) -> list[int]:
        return sorted(self.client.search(list(criteria)))

    def flagged_junk(self, changed_since: int) -> list[int]:
        """IMAPClient cannot read Cyrus's reply when it is empty."""
        self._command("UID", "SEARCH", f"MODSEQ {changed_since + 1} OR KEYWORD $Junk KEYWORD Junk")
        lines = self._imap.untagged_responses.pop("SEARCH", ())
        return sorted(int(uid) for line in filter(None, lines) for uid in line.partition(b"(")[0].split())

    def flags(self, uids: Sequence[int], changed_since: int) -> dict[int, int]:
        only = [f"CHANGEDSINCE {changed_since}"] if changed_since else None
        batches = (self.client.fetch(batch, ["FLAGS"], only) for batch in _batches(uids, _UIDS_A_COMMAND))
        found = (reply for batch in batches for reply in batch.items())
        return {uid: replies.flags(items[b"FLAGS"]) for uid, items in found if b"FLAGS" in items}

    def headers(self, uids: Sequence[int]) -> Iterator[FetchedHeader]:
        for uid, items in self._fetch(uids, _HEADER_ITEMS, _HEADERS_A_COMMAND):
            if (header := _section(items, b"BODY[HEADER]")) and (date := items.get(b"INTERNALDATE")):
                start = header + _section(items, b"BODY[TEXT]")
                yield FetchedHeader(uid, replies.flags(items.get(b"FLAGS", ())), int(date.timestamp()), start)

    def message_ids(self, uids: Sequence[int]) -> dict[int, str]:
        """Servers keep this field in their index, so it costs far less than the header."""
        found = self._fetch(uids, ("BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)]",), _UIDS_A_COMMAND)
        return {uid: value(_section(items, b"BODY[HEADER.FIELDS"), "message-id") for uid, items in found}

    def message(self, name: str, validity: int, uid: int) -> bytes | None:
        """Return None if it has gone, or the server will not give it."""
        if (opened := self.examine(name)) and opened.validity == validity:
            for _, items in self._fetch([uid], (f"BODY.PEEK[]<0.{MESSAGE_BYTES}>",), 1):
                return _section(items, b"BODY[]") or None
        return None

    def move(self, name: str, validity: int, uids: Sequence[int], target: str) -> None:
        """Without MOVE, the originals are flagged once they are copied. No other mail is ever expunged."""
        self._close()
        try:
            if self.client.select_folder(name).get(b"UIDVALIDITY") != validity:
                raise ImapError(f"the folder {name!r} was replaced meanwhile: try again")
            if self._can("MOVE"):
                self.client.move(uids, target)
            else:
                self.client.copy(uids, target)
                self.client.delete_messages(uids, silent=True)
                if self._can("UIDPLUS"):
                    self.client.uid_expunge(uids)
        except exceptions.IMAPClientError as error:
            if type(error) is exceptions.IMAPClientAbortError:
                raise
            raise ImapError("the server refused the move: check the quota, and our right to write") from None
        self.examine(name)  # Or CLOSE would expunge what the user has flagged \Deleted.

    def idle(
        self, name: str, seen: FolderStatus, others: Sequence[str], seconds: float, cancel: Event
    ) -> None:
        """Return once this folder differs from what was seen, or time is up.

        With NOTIFY, a change in any of the user's own folders or in `others` ends the wait too.
        """
        self._close()
        opened = self.examine(name)
        if not opened:
            cancel.wait(seconds)
        elif opened.messages == seen.messages and opened.modseq in (0, seen.modseq or opened.modseq):
            named = [f"mailboxes {replies.quoted(other)}" for other in others]
            groups = " ".join(f"({group} {_CHANGES})" for group in ("selected", "personal", *named))
            notified = False
            # Servers differ in what they take. IDLE alone will do.
            with suppress(exceptions.IMAPClientError):
                notified = self._can("NOTIFY") and self._imap.xatom("NOTIFY", "SET", groups)[0] == "OK"
            self._idle(time.monotonic() + seconds, cancel)
            if notified:
                self._imap.xatom("NOTIFY", "NONE")

    def _idle(self, deadline: float, cancel: Event) -> None:
        # IMAPClient's own fails if news comes before the server's go-ahead, and spins on a closed socket.
        tag = self._imap._command("IDLE")
        news = False
        while self._imap._get_response() is not None:
            if self._imap.tagged_commands[tag]:
                self.can_idle = False
                return
            news = True
        poller = select.poll()
        poller.register(self.client.socket(), select.POLLIN)
        while not (news or cancel.is_set()) and (left := deadline - time.monotonic()) > 0:
            news = bool(poller.poll(min(left, 0.5) * 1000))
        self._imap.send(b"DONE\r\n")
        self._imap._command_complete("IDLE", tag)

    def _close(self) -> None:
        """The status of an open folder may be stale. CLOSE expunges nothing after EXAMINE."""
        self._open = None
        if self._imap.state == "SELECTED":
            self._imap.unselect() if self._can("UNSELECT") else self._imap.close()

    def _command(self, *words: str) -> bool:
        self._imap.untagged_responses.clear()
        return bool(self._imap._simple_command(*words)[0] == "OK")

    def _can(self, capability: str) -> bool:
        return bool(self.client.has_capability(capability))

    def _fetch(
        self, uids: Sequence[int], items: Sequence[str], at_once: int
    ) -> Iterator[tuple[int, dict[bytes, Any]]]:
        for batch in _batches(uids, at_once):
            try:
                found = self.client.fetch(batch, items)
            except (OSError, ValueError, exceptions.IMAPClientError):
                self.failed_fetches += 1
                self._reconnect()
            else:
                yield from found.items()

    def _reconnect(self) -> None:
        """Dovecot hangs up on a message that it cannot read. If the server itself is away, this raises."""
        was_open, self._open = self._open, None
        hang_up(self.client)
        self.client = self._log_in()
        if was_open and (self.examine(was_open[0]) or FolderStatus()).validity != was_open[1].validity:
            raise ImapError(f"the folder {was_open[0]!r} was replaced while it was being read")


def _batches(uids: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (uids[at : at + size] for at in range(0, len(uids), size))


def _section(items: dict[bytes, Any], name: bytes) -> bytes:
    found = next((data for key, data in items.items() if key.startswith(name)), None)
    return found if isinstance(found, bytes) else b""
