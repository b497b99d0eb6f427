"""Puts a message through the sender checks, as a milter does."""

import msgspec

from spamd.config import Settings
from spamd.mail.headers import split
from spamd.senders.relays import Client
from spamd.senders.verifier import Verifier
from tests import samples

#: The client that the tests' records allow, and one that they do not.
HONEST, FORGER = "192.0.2.1", "203.0.113.66"


def mail(author="ann@a.example", body="Hello."):
    return samples.message(author, "Lunch", body)


class Checker:
    """`options` are further settings of `[dns]`."""

    def __init__(self, dns, relays=(), **options):
        self.configure(dns, relays, **options)
        self.verifier = Verifier(lambda: self.settings)

    def configure(self, dns, relays=(), **options):
        table = {"dns": {"servers": [dns.address], **options}, "site": {"relays": relays}}
        self.settings = msgspec.convert(table, Settings, dec_hook=lambda kind, text: kind(text))

    def begin(self, client=FORGER, helo="mx.a.example", sender="ann@a.example"):
        return self.verifier.begin(Client(client, helo, sender))

    def __call__(self, raw=None, *arguments, **options):
        head, body = split(raw or mail())
        self.last = self.begin(*arguments, **options)
        self.last.header(head, own_received=False)
        for at in range(0, len(body), 65535):
            self.last.body(body[at : at + 65535])
        return self.last.result()

    def __enter__(self):
        self.verifier.refresh()
        return self

    def __exit__(self, *_):
        self.verifier.close()
