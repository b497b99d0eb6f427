"""One connection to one account: the only code that talks IMAP.

It cannot change a mailbox: folders are opened with EXAMINE and mail is fetched with BODY.PEEK. Every wait
and every fetch is bounded. A failure is an ImapError, whose text holds no secret and no mail.
"""

import base64
import select
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import Any

from imapclient import IMAPClient, exceptions

from spamd.errors import SpamdError
from spamd.imap import replies
from spamd.imap.accounts import Account
from spamd.imap.folders import Folder
from spamd.imap.replies import FetchedHeader, FolderStatus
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


class ImapError(SpamdError):
    pass


class LoginRefusedError(ImapError):
    pass


@contextmanager
def connect(account: Account, timeout: float) -> Iterator["ImapSession"]:
    if account.problem:
        raise ImapError(account.problem)
    table, secret = account.table, account.secret()
    context = None if table.tls == "none" else _tls_context(table.ca_file, int(time.monotonic() // 60))
    try:
        client = IMAPClient(*table.address, ssl=table.tls == "implicit", ssl_context=context, timeout=timeout)
        try:
            client._imap.debug = 0  # Or every line, mail included, is handed to `logging`.
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if table.tls == "starttls":
                client.starttls(context)
            _log_in(client, account, secret)
            yield ImapSession(client)
            with suppress(OSError, exceptions.IMAPClientError):
                client.logout()
        finally:
            with suppress(OSError):
                client.shutdown()
    except (OSError, exceptions.IMAPClientError) as error:
        raise _explain(error, timeout) from None


class ImapSession:
    def __init__(self, client: IMAPClient) -> None:
        client.folder_encode = client.normalise_times = False
        self._client, self._imap = client, client._imap
        self._open: tuple[str, FolderStatus] | None = None
        self._can: Callable[[str], bool] = client.has_capability
        self.can_idle = self._can("IDLE")
        unseen_or_modseq = "HIGHESTMODSEQ" if self._can("CONDSTORE") else "UNSEEN"
        self._status_items = f"(UIDVALIDITY UIDNEXT MESSAGES {unseen_or_modseq})"
        spaces = client.namespace() if self._can("NAMESPACE") else (None, None, None)
        self._shared = [prefix.decode("latin-1") for kind in spaces[1:] for prefix, _ in kind or () if prefix]

    def list_folders(self) -> tuple[list[Folder], dict[str, FolderStatus]]:
        """List the folders, with their statuses if the server can tell them in the same command."""
        self._close()
        options = []
        if self._can("LIST-STATUS"):
            options = [f"RETURN ({'SPECIAL-USE ' * self._can('SPECIAL-USE')}STATUS {self._status_items})"]
        if not self._command("LIST", '""', '"*"', *options):
            raise ImapError("the server refused to list the folders: see its log")
        said = self._imap.untagged_responses
        folders = list(replies.folders(said.get("LIST", ()), self._shared))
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
        found = self._client.search([window, "UID", f"{uids[0]}:{uids[-1]}"])
        return sorted(uid for uid in found if uid in uids)[-most:]

    def present(self, uids: Sequence[int]) -> set[int]:
        sets = (",".join(map(str, batch)) for batch in _batches(uids, _UIDS_A_COMMAND))
        return {uid for uid_set in sets for uid in self._client.search(["UID", uid_set])}

    def flags(self, uids: Sequence[int], changed_since: int) -> dict[int, int]:
        only = [f"CHANGEDSINCE {changed_since}"] if changed_since else None
        found = self._fetch(uids, ("FLAGS",), _UIDS_A_COMMAND, only)
        return {uid: replies.flags(items[b"FLAGS"]) for uid, items in found if b"FLAGS" in items}

    def headers(self, uids: Sequence[int]) -> Iterator[FetchedHeader]:
        for uid, items in self._fetch(uids, _HEADER_ITEMS, _HEADERS_A_COMMAND):
            if (header := _section(items, b"BODY[HEADER]")) and (date := items.get(b"INTERNALDATE")):
                start = header + _section(items, b"BODY[TEXT]")
                yield FetchedHeader(uid, replies.flags(items.get(b"FLAGS", ())), int(date.timestamp()), start)

    def message(self, name: str, validity: int, uid: int) -> bytes | None:
        """Return None if it has gone."""
        if (opened := self.examine(name)) and opened.validity == validity:
            for _, items in self._fetch([uid], (f"BODY.PEEK[]<0.{MESSAGE_BYTES}>",), 1):
                return _section(items, b"BODY[]") or None
        return None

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
        poller.register(self._client.socket(), select.POLLIN)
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

    def _fetch(
        self, uids: Sequence[int], items: Sequence[str], at_once: int, modifiers: list[str] | None = None
    ) -> Iterator[tuple[int, dict[bytes, Any]]]:
        for batch in _batches(uids, at_once):
            yield from self._client.fetch(batch, items, modifiers).items()


def _batches(uids: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (uids[at : at + size] for at in range(0, len(uids), size))


def _section(items: dict[bytes, Any], name: bytes) -> bytes:
    found = items.get(name + b"<0>") or items.get(name)
    return found if isinstance(found, bytes) else b""


@lru_cache(maxsize=16)
def _tls_context(ca_file: Path | None, _minute: int) -> ssl.SSLContext:
    """Loading the system's certificates costs more than a whole pass, so it is done once a minute."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ImapError(f"cannot read certificates from {ca_file} (`ca_file`): {error.strerror}") from None


def _log_in(client: IMAPClient, account: Account, secret: str) -> None:
    table, user, imap = account.table, account.user, client._imap
    mechanism, answer = "PLAIN", f"{user}\0{table.master_user}\0{secret}"
    if table.token_command:
        mechanism, answer = "XOAUTH2", f"user={user}\1auth=Bearer {secret}\1\1"
    elif not table.master_user:
        answer = f"\0{user}\0{secret}"
    answers = iter([answer])  # XOAUTH2 asks again before it refuses, and must then be told nothing.
    try:
        if table.token_command or table.master_user or "AUTH=PLAIN" in imap.capabilities:
            imap.authenticate(mechanism, lambda _: next(answers, ""))
        else:
            imap.login(replies.quoted(user), secret)
    except UnicodeEncodeError:
        raise LoginRefusedError("the server offers no AUTH=PLAIN, so it takes only ASCII passwords") from None
    except exceptions.IMAPClientAbortError:
        raise
    except exceptions.IMAPClientError as error:
        said = str(error)
        for hidden in (base64.b64encode(answer.encode()).decode(), replies.quoted(secret), secret):
            said = said.replace(hidden, "...")
        if "[UNAVAILABLE]" in said:
            raise ImapError(f"the server cannot check logins now: {said[:200]!r}") from None
        raise LoginRefusedError(f"login refused: check the user and the secret: {said[:200]!r}") from None


def _explain(error: Exception, timeout: float) -> ImapError:
    """The libraries' own texts can quote what the server sent, which may be mail."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return ImapError(
            f"the certificate is not trusted: {error.verify_message}; check `host` and `ca_file`"
        )
    if isinstance(error, ssl.SSLError):
        return ImapError(f"TLS failed ({error.reason}): check `tls` and `port`")
    if isinstance(error, TimeoutError):
        return ImapError(f"the server was silent for {timeout:g} s: check it, `port` and `tls`")
    if isinstance(error, OSError):
        return ImapError(f"cannot reach the server: {error.strerror or error}; check `host` and `port`")
    if isinstance(error, exceptions.CapabilityError):
        return ImapError('the server offers no STARTTLS: turn it on, or use `tls = "implicit"`')
    if isinstance(error, exceptions.IMAPClientAbortError):
        return ImapError("the server closed the connection, or does not speak IMAP: see its log")
    return ImapError("the server refused a command, or answered it wrongly: see its log")
