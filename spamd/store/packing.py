"""Compresses what is stored, with a checksum, so that damage is noticed rather than learned."""

import zstandard

from spamd.store.errors import DamagedError


def pack(data: bytes, level: int = 3) -> bytes:
    return zstandard.ZstdCompressor(level, write_checksum=True).compress(data)


def unpack(packed: bytes) -> bytes:
    try:
        return zstandard.decompress(packed)
    except (zstandard.ZstdError, MemoryError) as error:  # A damaged header can claim any size.
        raise DamagedError(str(error)) from None
