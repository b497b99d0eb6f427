"""The one entry for what users do with their mail. Each function joins the caller's transaction.

An opinion binds its user at once, and becomes a vote in the ledger when it is backed. `records` are the
history's, by digest, and may be missing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from spamd.config.feedback import Policy
from spamd.labels import SAMPLES, Label
from spamd.learning import binding, deliveries, settling
from spamd.learning.opinion import Hint, Opinion
from spamd.learning.weighing import Weighing
from spamd.mail.addresses import mailbox
from spamd.store import opinions as stored_opinions
from spamd.store import preferences, selection, watching
from spamd.store.database import Database
from spamd.store.history.record import Record
from spamd.store.ledger import Ledger, Outcome, Vote
from spamd.store.opinions import State


def consider(
    database: Database,
    user: str,
    opinions: Sequence[Opinion],
    now: datetime | None = None,
    records: Mapping[bytes, Sequence[Record]] = {},
) -> bool:
    """Bind the user, and teach, keep or hold each opinion. Say whether any of it was news."""
    settings, now = database.settings, now or datetime.now(UTC)
    latest = {
        one.digest: replace(one, mail=deliveries.with_delivery(one.mail, records.get(one.digest, ())))
        for one in opinions
    }
    if not latest:
        return False
    with database.write() as connection:
        weighing, changed = Weighing(database, connection, user, now), {}
        plain = {at: one for at, one in latest.items() if _is_plain_sample(one, settings.thresholds.unsure)}
        samples = weighing.worth_learning(list(plain.values()))
        rest = [one for at, one in latest.items() if at not in plain and not one.mail.gtube]
        if rest:
            changed = weighing.weigh(rest)
            if settings.feedback.policy is not Policy.NONE:
                named = deliveries.named_after(user, [one.header for one in rest], settings.site)
                preferences.note_addresses(connection, user, named, now)
                binding.bind(connection, user, weighing.meant, weighing.reversed_moves, settings.site, now)
        votes = [Vote(one.digest, one.mail, one.label, one.source, user, one.arrived) for one in samples]
        outcomes = settling.settle(database, changed, now, {one.digest: one.mail for one in rest}, votes)
    kept = any(one.state is not State.TAUGHT and not before for one, before in changed.items())
    return kept or Outcome.LEARNED in outcomes or Outcome.RELABELLED in outcomes


def withdraw(database: Database, user: str, digest: bytes, *, samples_only: bool = False) -> bool:
    """Take back all that the user said of a message, and say whether there was anything.

    `samples_only` is for mail that was deleted: reports, rescues and preferences stay.
    """
    with database.write() as connection:
        said = stored_opinions.of_user(connection, user, [digest])
        vote = selection.votes_of(connection, user, [digest]).get(digest)
        if samples_only:
            said = [one for one in said if one.source in SAMPLES]
        else:
            preferences.forget(connection, [(user, digest)])
        stored_opinions.remove(connection, said)
        goes = vote and (vote.source in SAMPLES or not samples_only)
        return bool((goes and Ledger(database).withdraw(digest, user)) or said)


def note_deliveries(
    database: Database,
    user: str,
    headers: Mapping[bytes, bytes],
    now: datetime | None = None,
    records: Mapping[bytes, Sequence[Record]] = {},
) -> None:
    """Learn the user's addresses from the headers, by digest, of mail that turned up in their account."""
    site = database.settings.site
    if not headers or database.settings.feedback.policy is Policy.NONE:
        return
    seen = deliveries.named_after(user, headers.values(), site)
    for digest, header in headers.items():
        for address, certain in deliveries.recipients_of(user, header, records.get(digest, ()), site).items():
            seen[address] = certain or seen.get(address, False)
    with database.write() as connection:
        preferences.note_addresses(connection, user, seen, now or datetime.now(UTC))


def account_named(database: Database, name: str) -> str:
    """A user is one voter, whether spamc gives their login or their address."""
    user, domain = mailbox(name)
    watched = {account.name: mailbox(account.name) for account in watching.account_states(database)}
    same = [one for one, its in watched.items() if its == (user, domain)] or [
        one for one, its in watched.items() if its[0] == user and not (domain and its[1])
    ]
    return same[0] if len(same) == 1 else name


def _is_plain_sample(opinion: Opinion, unsure: float) -> bool:
    """Kept mail that the model has nothing against."""
    if opinion.label is Label.SPAM or opinion.source not in SAMPLES:
        return False
    return opinion.hint is None or (opinion.hint is Hint.KEPT_BY_HAND and (opinion.score or 0) < unsure)
