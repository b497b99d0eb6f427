"""Compresses what is stored, with a checksum, so that damage is noticed rather than learned."""

import threading

import zstandard

from spamd.store.errors import DamagedError


class _Codecs(threading.local):
    """Making one costs more than using it on an excerpt, and threads cannot share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(data: bytes) -> bytes:
    return _codecs.compressor.compress(data)


def unpack(packed: bytes) -> bytes:
    try:
        return _codecs.decompressor.decompress(packed)
    except (zstandard.ZstdError, MemoryError) as error:  # A damaged header can claim any size.
        raise DamagedError(str(error)) from None
