# cython: annotation_typing=True, infer_types=True
"""Bytes to text, by the labels and rules of the WHATWG Encoding Standard, which mail programs follow."""

import codecs
import re
from encodings.aliases import aliases
from functools import lru_cache

import turbohtml
import turbohtml.detect  # Registers the `whatwg-` codecs.

from spamd.mail.transfer import from_base64, from_quoted_printable

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_META = re.compile(
    rb"""(?i)<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,50}?encoding)\s*=["'\s]*([\w.:-]+)"""
)
_META_BYTES = 8192
_WIDE = re.compile(r"(?i)utf.(?:16|32)")
_ENCODED_WORD = re.compile(r"=\?([^?\s*]{0,40}+)[^?\s]{0,20}+\?([BbQq])\?([^?]*+)\?=(?:\s++(?==\?))?")


def decode(data: bytes, label: str = "") -> str:
    """Under a missing, ASCII or unknown label, it is UTF-8 if it is valid, and else Windows-1252."""
    if data.startswith(_BYTE_ORDER_MARKS):
        return data.decode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-16", "replace")
    if label and (codec := _codec(label[:40])):
        text = data.decode(codec, "replace")
        return text.encode(errors="replace").decode() if codec == "utf_7" else text  # Lone surrogates.
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        was_cut = error.reason == "unexpected end of data" and not data[: error.start].isascii()
        return data[: error.start].decode() if was_cut else data.decode("whatwg-windows-1252")


def decode_html(data: bytes, label: str = "") -> str:
    if not (label and _codec(label[:40])) and (meta := _META.search(data, 0, _META_BYTES)):
        # Word writes `unicode`, a label of UTF-16, in which the tag could not have been read.
        label = "" if _WIDE.search(_codec(meta[1][:40].decode())) else meta[1].decode()
    return decode(data, label)


def decode_words(value: str) -> str:
    """A header field's value, with its encoded words (RFC 2047) decoded."""
    if "=?" not in value:
        return value
    pieces = _ENCODED_WORD.split(value)
    # A character may be split between two words, so those of one charset are decoded together.
    decoded, run, charset = [pieces[0]], [b""], ""
    for label, encoding, word, after in zip(
        pieces[1::4], pieces[2::4], pieces[3::4], pieces[4::4], strict=True
    ):
        if label.lower() != charset:
            decoded.append(_decode_run(run, charset))
        charset, data = label.lower(), word.encode()
        run.append(from_base64(data) if encoding in "Bb" else from_quoted_printable(data.replace(b"_", b" ")))
        if after:
            decoded += _decode_run(run, charset), after
    return "".join([*decoded, _decode_run(run, charset)])


def _decode_run(run: list[bytes], label: str) -> str:
    """Empties the run. ISO-2022-JP forbids the two escapes that meet between words."""
    data = b"".join(run).replace(b"\x1b(B\x1b$B", b"")
    run.clear()
    return decode(data, label) if data else ""


@lru_cache(maxsize=256)
def _codec(label: str) -> str:
    """Python's name for it, or nothing for ASCII and for a label that is not known."""
    label = label.strip("\"' \t").lower()
    name = re.sub(r"[^a-z0-9]+", "_", label)
    name = aliases.get(name, name)
    if name == "ascii":
        return ""
    try:
        web = turbohtml.parse(b"", encoding=label).encoding or ""
    except (LookupError, ValueError):
        web = ""
    if web and web != "replacement":
        return "utf-8" if web == "UTF-8" else f"whatwg-{web}"
    # Mail also uses labels that the web lacks, such as cp932 and utf-7.
    is_known = name in aliases.values() and not name.endswith(("_codec", "rot_13", "mbcs"))
    return name if is_known else ""
