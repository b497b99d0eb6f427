"""Connects to an IMAP server and logs in. A failure is an ImapError, whose text holds no secret or mail."""

import base64
import socket
import ssl
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from imapclient import IMAPClient, exceptions

from spamd.errors import SpamdError
from spamd.imap import replies
from spamd.imap.accounts import Account


class ImapError(SpamdError):
    pass


class LoginRefusedError(ImapError):
    pass


def logged_in(account: Account, timeout: float) -> IMAPClient:
    if account.problem:
        raise ImapError(account.problem)
    table, secret = account.table, account.secret()
    context = None if table.tls == "none" else _tls_context(table.ca_file, int(time.monotonic() // 60))
    client = IMAPClient(*table.address, ssl=table.tls == "implicit", ssl_context=context, timeout=timeout)
    try:
        client._imap.debug = 0  # Or every line, mail included, is handed to `logging`.
        client.folder_encode = client.normalise_times = False
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if table.tls == "starttls":
            client.starttls(context)
        _log_in(client, account, secret)
    except BaseException:
        hang_up(client)
        raise
    return client


def hang_up(client: IMAPClient) -> None:
    with suppress(OSError):
        client.shutdown()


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


def explain(error: Exception, timeout: float) -> ImapError:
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
