"""Turns a user's moves into preferences for their own mail."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection

from spamd.config.site import Site
from spamd.filter.preferences import senders
from spamd.labels import Label
from spamd.learning import deliveries
from spamd.learning.opinion import Hint, Opinion
from spamd.mail.mailing_lists import is_newsletter
from spamd.mail.parse import Mail
from spamd.senders.identities import network
from spamd.store import preferences
from spamd.store.opinions import Reason, State, StoredOpinion
from spamd.store.preferences import Preference


def bind(
    connection: Connection,
    user: str,
    opinions: Sequence[Opinion],
    taken_back: Collection[bytes],
    site: Site,
    now: datetime,
) -> None:
    """A move overrules the user's opposite preferences. One that takes another back makes none of its own."""
    binding = [one for one in opinions if _binds(one)]
    preferences.forget(connection, [(user, digest) for digest in taken_back])
    for label in Label:
        named = {
            name for one in binding if one.label is label for name in senders(one.mail) if name.isprintable()
        }
        preferences.overrule(connection, user, label, named)
    made = (_preference(user, one, site, now) for one in binding if one.digest not in taken_back)
    preferences.add(connection, [one for one in made if one.sender and one.sender.isprintable()])


def spare_personal_mail(
    connection: Connection, changed: Iterable[StoredOpinion], mails: Mapping[bytes, Mail]
) -> None:
    """A mass move into Junk is often an accident, so it binds its user only for newsletters."""
    swept = (
        one
        for one in changed
        if (one.label, one.state) == (Label.SPAM, State.HELD)
        and one.reason in (Reason.MASS_MOVE, Reason.BACKUP_RESTORE)
    )
    personal = [
        (one.teacher, one.digest) for one in swept if not is_newsletter(mails.get(one.digest, Mail()))
    ]
    preferences.forget(connection, personal)


def _binds(opinion: Opinion) -> bool:
    """A mail program sets its not-junk keyword on all that its own filter passes."""
    return opinion.hint is None or (opinion.hint is Hint.AUTOMATIC and opinion.label is Label.SPAM)


def _preference(user: str, opinion: Opinion, site: Site, now: datetime) -> Preference:
    mail, client = opinion.mail, deliveries.client_of(opinion.mail, opinion.header, site)
    sender = next(iter(senders(mail)), "") if opinion.label is Label.SPAM else mail.sender
    unproven = bool(mail.delivery and not mail.delivery.authenticated)
    return Preference(user, opinion.digest, sender, opinion.label, client and network(client), unproven, now)
