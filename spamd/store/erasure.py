"""Removes a person from the ledger, and from users' opinions and preferences."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from spamd.labels import Source
from spamd.mail.addresses import bare, canonical, mailbox, mention_of
from spamd.mail.features import correspondent
from spamd.store import correspondents, excerpts, opinions, preferences, schema, selection
from spamd.store.database import Database
from spamd.store.errors import DamagedError
from spamd.store.ledger import Ledger
from spamd.store.selection import Selection


class Erased(NamedTuple):
    lessons: int
    #: The person's own, whether or not the lesson stays on those of others.
    votes: int
    opinions: int
    preferences: int


def erase(database: Database, address: str, accounts: Iterable[str] = ()) -> Erased:
    """Mail that names the address anywhere goes, with all that its accounts taught.

    Rebuild the model after it. `accounts` adds to those that `accounts_of` finds.
    """
    address, ledger = bare(address), Ledger(database)
    users = {*accounts_of(database, address), *map(str.lower, accounts)}
    with database.read() as connection:  # Apart from the writing, since it reads every excerpt.
        named = frozenset(_naming(address, connection))
    with database.write() as connection:
        chosen = sum(preferences.erase(connection, name) for name in users)
        votes = (vote for user in users for vote in selection.chosen(ledger, Selection(user=user)))
        # What `learn` taught bears the name "postmaster", but is not that account's mail.
        own = [vote for vote in votes if vote.source is not Source.POSTMASTER]
        lessons = selection.forget(ledger, list({*own, *selection.chosen(ledger, Selection(named))})).erased
        hashed = correspondent(address)
        gone = [
            one
            for one in opinions.find(connection)
            if one.digest in named or one.teacher.lower() in users or one.sender == hashed
        ]
        opinions.remove(connection, gone)
        if connection.execute(delete(schema.correspondents).filter_by(hash=hashed)).rowcount:
            correspondents.announce(connection)
    return Erased(lessons, len(own), len(gone), chosen)


def accounts_of(database: Database, address: str) -> set[str]:
    """The names, in lower case, that the person with this address may have taught under."""
    address = bare(address)
    # A guess may be an outsider's address, from the To field.
    traced, guessed = (
        preferences.owners(database, guesses).get(canonical(address), "") for guesses in (False, True)
    )
    owner = traced or (guessed if mailbox(guessed)[0] == mailbox(address)[0] else "")
    return {address, owner.lower() or address}


def excerpt_texts(connection: Connection) -> Iterator[tuple[bytes, str, str]]:
    """The digest of each excerpt, its sender, and all its text."""
    for table in (schema.excerpts, opinions.excerpts):
        for digest, excerpt in connection.execute(select(table.c.digest, table.c.mail)):
            with suppress(DamagedError):
                mail = excerpts.decode(excerpt)
                yield digest, mail.sender, " ".join((mail.sender, *mail.fields.values(), mail.text))


def _naming(address: str, connection: Connection) -> Iterator[bytes]:
    user, whole = mailbox(address)[0], mention_of(address)
    for digest, sender, text in excerpt_texts(connection):
        if address == sender or (user in text.lower() and whole.search(text)):
            yield digest
