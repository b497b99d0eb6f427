"""The names of spamd/kernels/native.pxd, as Python sees them."""

from math import exp as exp
from math import log as log
from math import sqrt as sqrt
from typing import Any, TypeAlias

from numpy.typing import NDArray

logf = log
sqrtf = sqrt

def memset(array: list[Any], byte: int, size: int) -> None: ...
def prefetch(table: object, bits: int, mask: int, hashes: U32s, start: int, end: int) -> None: ...
def as_u32(packed: bytes) -> U32s: ...
def as_u16(packed: bytes) -> U16s: ...
def as_f32(packed: bytearray) -> F32s: ...
def unset_bytes(size: int) -> bytes: ...
def memcpy(to: bytes, source: bytes, size: int) -> None: ...

u32: TypeAlias = int
u64: TypeAlias = int
index: TypeAlias = int
f32: TypeAlias = float

Bytes: TypeAlias = bytes
ByteRows: TypeAlias = NDArray[Any]
OutBytes: TypeAlias = NDArray[Any]
U32s: TypeAlias = list[int]
U16s: TypeAlias = list[int]
F32s: TypeAlias = list[float]
ConstF32s: TypeAlias = list[float]
Keys: TypeAlias = NDArray[Any]
Pairs: TypeAlias = NDArray[Any]
OutPairs: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
OutFloats: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[Any]
OutRows: TypeAlias = NDArray[Any]

FOLDS: int
SIGNATURE_BYTES: int
OPENING_BYTES: int
MAX_FEATURES: int
MAX_CLUES: int

Errors: TypeAlias = list[float]
Places: TypeAlias = list[int]
Lowest: TypeAlias = list[int]
GramBits: TypeAlias = list[int]
Totals: TypeAlias = list[float]
PerFeature: TypeAlias = list[float]
