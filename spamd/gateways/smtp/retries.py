"""Lets an SMTP client, which hears one reply to a message, stand in front of LMTP's one a recipient.

When the results differ, no single reply is true, and only "try later" loses nothing. So that the retry does
better, we remember who has the message already, who is not sent it again; and who failed, who is put off
once at RCPT and so comes back apart from the others, to hear a reply of their own. All this is in memory:
forgetting it costs a duplicate, never a loss.
"""

from collections import OrderedDict
from collections.abc import Hashable, Mapping

from spamd.gateways.smtp.hop import Party, Reply

MIXED = Reply(b"451 4.3.0 Not every recipient could take the message; try again")
PUT_OFF = Reply(b"451 4.2.0 This recipient has to be tried apart from the others; try again")
ALREADY_DELIVERED = Reply(b"250 2.0.0 Delivered on an earlier try")

_REMEMBERED = 50_000


class Retries:
    """A `message` is a hash of all its bytes."""

    def __init__(self) -> None:
        self._delivered: OrderedDict[Hashable, bool] = OrderedDict()
        self._failed: OrderedDict[Hashable, bool] = OrderedDict()

    def puts_off(self, sender: Party, recipient: Party) -> bool:
        return self._failed.pop((sender.path, recipient.path), False)

    def has_delivered(self, message: bytes, sender: Party, recipient: Party) -> bool:
        return (message, sender.path, recipient.path) in self._delivered

    def one_reply(self, message: bytes, sender: Party, results: Mapping[Party, Reply]) -> Reply:
        kinds = {reply.kind for reply in results.values()}
        if len(kinds) == 1:
            for recipient in results:
                self._delivered.pop((message, sender.path, recipient.path), None)
            return next(iter(results.values()))
        settled_first = 2 if 2 in kinds else 5
        for recipient, reply in results.items():
            if reply.kind == 2:
                _remember(self._delivered, (message, sender.path, recipient.path))
            elif reply.kind != settled_first:
                _remember(self._failed, (sender.path, recipient.path))
        return MIXED


def _remember(memory: OrderedDict[Hashable, bool], key: Hashable) -> None:
    memory[key] = True
    if len(memory) > _REMEMBERED:
        memory.popitem(last=False)
