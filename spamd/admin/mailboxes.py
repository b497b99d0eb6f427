"""Fetches messages from users' mailboxes. The history holds no text, so this is the way to see one."""

from collections.abc import Sequence

from spamd.errors import SpamdError
from spamd.imap.accounts import Account, all_accounts
from spamd.imap.folders import WATCHED, Role
from spamd.imap.search import Wanted, find_copies, in_each
from spamd.imap.session import ImapSession
from spamd.mail.addresses import of_account
from spamd.store.history import actions
from spamd.store.history.database import History
from spamd.store.history.record import Record

SEARCHED = (WATCHED | {Role.TRASH, Role.IN_DOUBT}) - {Role.SENT}
_NOT_WATCHED = "no watched mailbox got this message: add its account to [[imap.accounts]]"
_GONE = "the message is no longer in the mailbox: its user has deleted or downloaded it"


def fetch_messages(history: History, records: Sequence[Record]) -> dict[int, bytes | str]:
    """Return, by its id, each record's message from a mailbox that it went to, or why there is none."""
    imap = history.settings.imap
    seen = {(one.digest, one.user) for one in actions.of_messages(history, {one.digest for one in records})}
    sought = {
        account: its
        for (name, _), account in all_accounts(imap).items()
        if (its := [one for one in records if (one.digest, name) in seen or of_account(name, one.recipients)])
    }
    found: dict[bytes, bytes] = {}

    def fetch(session: ImapSession, account: Account) -> None:
        if its := [one for one in sought[account] if one.digest not in found]:
            digests, ids = {one.digest for one in its}, {one.message_id for one in its}
            wanted = Wanted(digests, ids, min(one.time for one in its))
            for copy in list(find_copies(session, account, wanted, SEARCHED)):
                if copy.digest not in found and (
                    raw := session.message(copy.folder, copy.validity, copy.uid)
                ):
                    found[copy.digest] = raw

    reasons: dict[int, str] = {}
    for account, error in in_each(imap, sought, fetch):
        for record in sought[account]:
            if isinstance(error, SpamdError):
                reasons[record.id] = f"{account.key.name}: {error}"
            reasons.setdefault(record.id, _GONE)
    return {one.id: found.get(one.digest) or reasons.get(one.id, _NOT_WATCHED) for one in records}
