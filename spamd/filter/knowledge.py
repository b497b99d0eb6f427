"""All that deciding needs from the database, besides the model. It is published to the workers."""

from typing import NamedTuple

from spamd.senders.standing import Standing


class Knowledge(NamedTuple):
    standing: Standing = Standing()


NOTHING_KNOWN = Knowledge()
