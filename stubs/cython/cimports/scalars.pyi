"""The names of spamd/kernels/scalars.pxd, as Python sees them."""

from typing import TypeAlias

u32: TypeAlias = int
u64: TypeAlias = int
index: TypeAlias = int
Bytes: TypeAlias = bytes

def memcpy(to: bytes, source: bytes, size: int) -> None: ...
def find_byte(data: bytes, byte: int, at: int, end: int) -> int: ...
