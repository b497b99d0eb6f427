"""What the site knows of a mail and its sender, for and against an opinion of it."""

import re
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from spamd.labels import Label
from spamd.learning.backing import Wanted
from spamd.mail import domains
from spamd.mail.mailing_lists import is_newsletter
from spamd.mail.parse import Mail
from spamd.mail.signs import Sign
from spamd.model.sender_checks import Check, has_good_standing
from spamd.senders import identities
from spamd.store import correspondents, selection
from spamd.store.excerpts import sender_keys
from spamd.store.votes import POSTMASTER

#: The log-odds of failed checks that make mail suspect. Good mail often fails one small check.
_SUSPECT = 1.5
_SHORT = 600
_HOST = re.compile(r"(?:@|www\.)([\w.-]+)")
_PRIORS = {check.value: check.prior for check in Check}


def is_suspect(mail: Mail) -> bool:
    return bool(mail.delivery and sum(_PRIORS.get(name, 0) for name in mail.delivery.checks) >= _SUSPECT)


def harmlessness(mail: Mail, signs: Iterable[Sign]) -> int:
    """From 0 to 3. Of modern spam, 13% has only List-Unsubscribe, 4% has a List-Id, and 2% leads nowhere.

    Of modern newsletters, 58 of 67 good ones have no sign of spam, and 2 of 26 spams.
    """
    if is_newsletter(mail):
        return 3 if all(sign.prior < 0 for sign in signs) else 1 + ("list-id" in mail.fields)
    return 2 * _leads_nowhere(mail)


def _leads_nowhere(mail: Mail) -> bool:
    """Spam must take its reader somewhere. A firm's short notice names no place but the firm."""
    if mail.attachments or mail.link_count > 1 or not 0 < len(mail.text) < _SHORT:
        return False
    firm = identities.of_address(mail.sender)
    named = _HOST.findall(f"{mail.text} {mail.fields.get('reply-to', '')}")
    places = {*map(domains.of_link, mail.links), *map(domains.registered, named)}
    return identities.is_domain(firm) and places <= {firm}


def wanted(connection: Connection, mails: Mapping[bytes, Mail]) -> dict[bytes, Wanted]:
    """For each of these mails, by digest, count the signs that the site wants its sender's mail.

    Each user who gave other good mail from the address is one, and so is each such lesson of the
    postmaster's. So is it that the site has written to it, and that its firm or its proven self has long
    sent good mail and little else.
    """
    keys = {digest: sender_keys(mail.sender) for digest, mail in mails.items()}
    by_address, by_domain = (
        selection.teachers_by_sender(connection, key, {one[key] for one in keys.values()}, but=mails)
        for key in ("sender", "domain")
    )
    written_to = correspondents.first_written(connection, {mail.sender for mail in mails.values()})
    found = {}
    for digest, mail in mails.items():
        address, domain = keys[digest]["sender"], keys[digest]["domain"]
        keepers, of_firm = by_address[address, Label.HAM], by_domain[domain, Label.HAM]
        kept = len(set(keepers) - {POSTMASTER}) + keepers.count(POSTMASTER)
        is_firm = identities.is_domain(identities.of_address(mail.sender))
        good_firm = is_firm and len(of_firm) > 10 * len(by_domain[domain, Label.SPAM])
        teachers = {*keepers, *(of_firm if good_firm else ())}
        standing, written = has_good_standing(mail.delivery), mail.sender in written_to
        certain = standing or written or len(teachers) > 1 or POSTMASTER in teachers
        found[digest] = Wanted(max(kept, good_firm, standing) + written, certain) if mail.sender else Wanted()
    return found
