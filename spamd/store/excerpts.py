"""A mail as the database keeps it."""

import msgspec

from spamd.mail import domains
from spamd.mail.features import correspondent
from spamd.mail.parse import Mail
from spamd.store.errors import DamagedError
from spamd.store.packing import pack, unpack


def encode(mail: Mail) -> bytes:
    return pack(msgspec.msgpack.encode(mail))


def decode(excerpt: bytes) -> Mail:
    try:
        return msgspec.msgpack.decode(unpack(excerpt), type=Mail)
    except msgspec.DecodeError as error:
        raise DamagedError(str(error)) from None


def sender_keys(address: str) -> dict[str, int]:
    """The columns by which a sender's lessons are found."""
    return {"sender": correspondent(address), "domain": correspondent(domains.of_address(address))}
