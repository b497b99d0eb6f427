"""Teaches messages of the history. It holds no mail, so each is fetched from a user's mailbox."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spamd.admin import relabel
from spamd.admin.mailboxes import fetch_messages
from spamd.labels import Label
from spamd.learning.deliveries import with_delivery
from spamd.mail.parse import parse
from spamd.mail.unwrap import original
from spamd.store import lesson_search
from spamd.store.history import search
from spamd.store.history.database import History
from spamd.store.ledger import Ledger
from spamd.store.selection import Selection


class Fetched(NamedTuple):
    taught: relabel.Taught
    #: How many were not taught, by the reason.
    missing: Counter[str]


def teach_records(ledger: Ledger, history: History, ids: Sequence[int], label: Label) -> Fetched:
    """A message that is a lesson already needs no mailbox."""
    found = [record for one in ids if (record := search.by_id(history, one))]
    records = {record.digest: record for record in found if not record.outgoing}
    missing = Counter(["it is no longer in the history"] * (len(ids) - len(found)))
    missing.update("outgoing mail is not taught" for record in found if record.outgoing)
    mail = {one.digest: one.mail for one in lesson_search.newest(ledger, Selection(frozenset(records)))}
    wanted = [record for record in records.values() if record.digest not in mail]
    fetched = fetch_messages(history, wanted) if wanted else {}
    for record in wanted:
        if isinstance(raw := fetched[record.id], str):
            missing[raw] += 1
        else:
            mail[record.digest] = with_delivery(parse(original(raw)), [record])
    return Fetched(relabel.teach(ledger, mail, label), missing)
