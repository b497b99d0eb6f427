# cython: annotation_typing=True, infer_types=True, boundscheck=False, wraparound=False
"""Makes one space of each run of white space. `split` and `join` take five times as long."""

import cython
from cython.cimports.cpython.unicode import PyUnicode_FromKindAndData, PyUnicode_KIND, PyUnicode_WRITE
from cython.cimports.scalars import index, u32

INVISIBLE: int = cython.declare(u32, 0)
PRINTED: int = cython.declare(u32, 1)
SPACE: int = cython.declare(u32, 2)
_LATIN_KINDS = cython.declare(cython.uchar[256])


def single_spaced(text: str) -> str:
    """With one space for each run of white space, and none at the ends."""
    return _spaced(text, PRINTED)


def squeezed(text: str) -> str:
    """Single-spaced, and without invisible characters."""
    return _spaced(text, INVISIBLE)


@cython.cfunc
def _spaced(text: str, invisible: u32) -> str:
    """The loop has no branch that depends on where words end, since the processor cannot foresee that."""
    width: index = PyUnicode_KIND(text)
    buffer = bytearray(width * len(text))
    out = cython.cast(cython.p_char, buffer)
    size: index = 0
    in_word: u32 = 0
    for character in text:
        code: u32 = ord(character)
        kind: u32 = _LATIN_KINDS[code] if code < 256 else _kind(character)
        kind = kind or invisible
        is_space: u32 = kind >> 1
        PyUnicode_WRITE(width, out, size, code ^ (code ^ ord(" ")) * is_space)
        size += kind & 1 | is_space & in_word
        in_word = kind & 1 | in_word & ~is_space
    return PyUnicode_FromKindAndData(width, out, size - 1 if size and not in_word else size)


@cython.cfunc
@cython.exceptval(check=False)
def _kind(character: cython.Py_UCS4) -> u32:
    code: u32 = ord(character)
    if code in (0, 0xAD, 0x34F, 0x2800, 0xFEFF) or 0x200B <= code <= 0x200F or 0x2060 <= code <= 0x2064:
        return INVISIBLE
    return SPACE if character.isspace() else PRINTED


for _code in range(256):
    _LATIN_KINDS[_code] = _kind(chr(_code))
