"""Opens a mail file that is compressed, as people and Dovecot's `mail_compress` plugin do it."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedReader, RawIOBase
from typing import Any

import zstandard

_BLOCK = 64 * 1024
_DOVECOT_LZ4 = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
#: The largest chunk that Dovecot itself reads.
_MAX_LZ4_CHUNK = 2**20


def unpacked(stream: BufferedReader) -> BufferedReader:
    """The stream itself if it is not compressed. Reading a damaged one raises OSError or EOFError."""
    start = stream.peek(len(_DOVECOT_LZ4))
    for magic, blocks in _FORMATS.items():
        if re.match(magic, start):
            return BufferedReader(_Blocks(blocks(stream)))
    return stream


class _Blocks(RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self._left = self._left or memoryview(next(self._blocks, b""))
        except (zlib.error, lzma.LZMAError, zstandard.ZstdError, RuntimeError) as error:
            raise OSError(f"damaged: {error}") from error
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


def _blocks_of(file: Any) -> Iterator[bytes]:
    return iter(partial(file.read1, _BLOCK), b"")


def _zstd(stream: BufferedReader) -> Iterator[bytes]:
    """In small steps, which bound what one step can expand to. The library's reader hides a cut-off end."""
    frame = zstandard.ZstdDecompressor().decompressobj()
    for packed in iter(partial(stream.read, 512), b""):
        while packed:
            frame = zstandard.ZstdDecompressor().decompressobj() if frame.eof else frame
            yield frame.decompress(packed)
            packed = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise EOFError("the compressed file is cut off")


def _lz4(stream: BufferedReader) -> Iterator[bytes]:
    import lz4.frame

    return _blocks_of(lz4.frame.open(stream))


def _dovecot_lz4(stream: BufferedReader) -> Iterator[bytes]:
    """A header with the size of a chunk, and then each chunk as its packed size and an LZ4 block."""
    import lz4.block

    chunk = min(int.from_bytes(stream.read(len(_DOVECOT_LZ4) + 4)[-4:]), _MAX_LZ4_CHUNK)
    while size := stream.read(4):
        try:
            yield lz4.block.decompress(stream.read(min(int.from_bytes(size), 2 * chunk)), chunk)
        except (lz4.block.LZ4BlockError, ValueError) as error:
            raise OSError("damaged: not an LZ4 block") from error


_FORMATS: dict[bytes, Callable[[BufferedReader], Iterator[bytes]]] = {
    rb"\x1f\x8b": lambda stream: _blocks_of(gzip.open(stream)),  # noqa: SIM115
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": lambda stream: _blocks_of(bz2.open(stream)),  # noqa: SIM115
    rb"\xfd7zXZ": lambda stream: _blocks_of(lzma.open(stream)),  # noqa: SIM115
    rb"\(\xb5/\xfd": _zstd,
    rb'\x04"M\x18': _lz4,
    re.escape(_DOVECOT_LZ4): _dovecot_lz4,
}
