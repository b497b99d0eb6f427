"""All that deciding needs from the database, besides the model. It is published to the workers."""

from typing import NamedTuple

from spamd.filter.lists import NO_LISTS, Lists
from spamd.filter.preferences import Preferences
from spamd.senders.standing import Standing


class Knowledge(NamedTuple):
    lists: Lists = NO_LISTS
    preferences: Preferences = Preferences()
    standing: Standing = Standing()
    #: The logins whose mail looks hijacked. Followed only where `outgoing.defer` is set.
    abusers: frozenset[str] = frozenset()


NOTHING_KNOWN = Knowledge()
