"""Removes a person from the history. The daily counts name nobody, and stay."""

from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import delete, func, select

from spamd.mail.addresses import canonical, mailbox, mention_of
from spamd.store.history import blocks, records, search
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.history.tables import actions
from spamd.store.vote_batch import batches


class Erasure:
    """Finds what there is of a person, and `carry_out` removes it. `accounts` are in lower case."""

    def __init__(self, history: History, address: str, accounts: Collection[str]) -> None:
        self._history, self._address, self._accounts = history, canonical(address), set(accounts)
        self._user, self._mention = mailbox(address)[0], mention_of(address)
        self.record_ids: list[int] = []
        self._digests: set[bytes] = set()
        with history.read() as connection:  # No index helps, since an address may stand in any field.
            for record in blocks.mentioning(connection, {self._user, *self._accounts}):
                if (edited := self._edited(record)) is not record:
                    self.record_ids.append(record.id)
                    self._digests.update(() if edited else [record.digest])

    def carry_out(self) -> None:
        records.change(self._history, self.record_ids, self._edited)
        # A list's mail has one digest for all its readers, and what the others did stays with their records.
        orphans = self._digests - search.by_digests(self._history, self._digests).keys()
        with self._history.write() as connection:
            senders = connection.scalars(select(actions.c.sender).distinct())
            theirs = actions.c.sender.in_([one for one in senders if canonical(one) == self._address])
            connection.execute(delete(actions).where(theirs | func.lower(actions.c.user).in_(self._accounts)))
            for some in batches(list(orphans)):
                connection.execute(delete(actions).where(actions.c.digest.in_(some)))
        self._history.erase_deleted()

    def _edited(self, record: Record) -> Record | None:
        """Mail that others got too keeps its record, without this recipient."""
        if record.login and record.login.lower() in self._accounts:
            return None
        about = " ".join(
            (record.sender, record.subject, record.message_id, *(text for _, text, _ in record.reasons))
        )
        if self._user not in " ".join((about, record.mail_from, record.rule, *record.recipients)).lower():
            return record
        if self._address in map(canonical, (record.sender, record.mail_from)) or self._mention.search(about):
            return None
        others = tuple(to for to in record.recipients if canonical(to) != self._address)
        if record.recipients and not others:
            return None
        mail_from, rule = (
            "" if self._mention.search(text) else text for text in (record.mail_from, record.rule)
        )
        edited = replace(record, recipients=others, mail_from=mail_from, rule=rule)
        return record if edited == record else edited
