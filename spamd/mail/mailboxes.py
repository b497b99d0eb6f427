"""Read mail as people keep it: files, folders, mbox, Maildir, standard input and an INDEX.

Whatever is not read comes out as `Skipped`, with the reason. Only the housekeeping files of mail
programs and desktops are passed over in silence. A path that does not exist raises `SpamdError`.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

from spamd.errors import SpamdError
from spamd.labels import Label, Verdict
from spamd.mail import saved
from spamd.mail.charsets import decode_words
from spamd.mail.folders import Purpose, is_doubtful, purpose_of
from spamd.mail.headers import our_verdict, value
from spamd.mail.marks import other_verdict

HOUSEKEEPING = re.compile(
    r"\..*|.*\.(?:msf|lock|emlxpart)|dovecot(?:\.(?:\w+\.)?index|\.mailbox\.log|-uid|-keywords|-acl).*|subscriptions"
    r"|maildir(?:folder|size)|courier\w+|(?:msgFilterRules|popstate)\.dat|(?:filter|junk)log\.html"
    r"|table_of_contents|Info\.plist|Thumbs\.db|desktop\.ini|__MACOSX"
)
EMPTY_MAILBOX = "an empty mailbox"
MAILDIR_PARTS = ("cur", "new")
MAILDIR_DELETED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")
MAILBOX_SUFFIX = re.compile(r"(?:\.(?:sbd|mbox|gz|bz2|xz|zst|lz4))+$", re.IGNORECASE)
GMAIL_LABEL = re.compile(r'\s*"[^"]*"|[^,]+')
#: Header fields in which a mail program notes that it has yet to drop a message from an mbox.
MBOX_DELETED = {
    "X-Mozilla-Status": r"\w{3}[89a-f]\b",
    "X-Mozilla-Status2": r"\w\w[2367abef]\w{5}\b",
    "X-Status": r"[A-Z]*D[A-Z]*\b",
    "X-IMAP": r"\d+ \d+",
}
#: Folders that may lie inside a mailbox of one label without being of that label.
MISFITS = {
    None: set[Purpose](),
    Label.HAM: {Purpose.JUNK, Purpose.TRASH, Purpose.SENT, Purpose.DRAFTS},
    Label.SPAM: {Purpose.NOT_JUNK, Purpose.TRASH, Purpose.SENT, Purpose.DRAFTS},
}
#: The messages of a folder that show whether it holds spam: at most, and at least.
_LOOKED_AT, _FEWEST = 50, 3
_NEGATED = re.compile(r"(?i)\b(?:no|not|non|kein)[-_ ]?(?:spam|junk)")


class Message(NamedTuple):
    name: str
    raw: bytes


class Skipped(NamedTuple):
    name: str
    reason: str


def read(path: str | Path, label: Label | None = None) -> Iterator[Message | Skipped]:
    """Everything at `path`, in order of name; "-" is standard input.

    Give the `label` when the mail is to be learned: subfolders that belie it, such as Junk inside a
    mailbox of ham, are then skipped, and so is a message too broken to be recognised as one.
    """
    if str(path) == "-":
        return _or_empty("-", _stream("-", cast(BufferedReader, sys.stdin.buffer), label))
    if not os.path.lexists(path):
        raise SpamdError(f"{path}: no such file or folder")
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112
        return _folder(path, label, set())
    return _or_empty(str(path), _file(path, label))


def read_one(path: Path, label: Label | None = None) -> Message | Skipped:
    """A file that is known to hold a single message, whatever lines its body has."""
    try:
        with path.open("rb") as stream:
            return _vetted(str(path), saved.single(stream), strict=bool(label))
    except saved.UNREADABLE as error:
        return _unreadable(str(path), error)


def read_index(path: str | Path) -> list[tuple[Label, str, Path]]:
    """The label, name and file of each line of an INDEX. Raises `SpamdError` naming the first bad line."""
    try:
        text = Path(path).read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise SpamdError(f"{path}: cannot read the INDEX: {error.strerror}") from error
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    entries = [_entry(Path(path), number, line) for number, line in lines if line and line[0] != "#"]
    if not entries:
        raise SpamdError(f"{path}: the INDEX is empty; it needs lines 'spam PATH' or 'ham PATH'")
    return entries


def indexed_bytes(path: Path) -> bytes:
    """What to score for a line of an INDEX, which needs a score however broken its file is."""
    try:
        with path.open("rb") as stream:
            return saved.single(stream)
    except PermissionError as error:
        raise SpamdError(f"{path}: {error.strerror}") from error
    except saved.UNREADABLE:
        return b""


def _entry(index: Path, number: int, line: str) -> tuple[Label, str, Path]:
    entry = re.fullmatch(r"(spam|ham)\s+(.+)", line, re.IGNORECASE | re.ASCII)
    if not entry:
        expected = "an INDEX is UTF-8 text with lines 'spam PATH' or 'ham PATH'"
        raise SpamdError(f"{index}, line {number}: {expected}, not {line[:60]!r}")
    file = index.parent / entry[2]
    if not os.path.isfile(file):  # noqa: PTH113
        raise SpamdError(f"{index}, line {number}: no file {str(file)!r}; paths start at the INDEX's folder")
    return Label(entry[1].lower()), entry[2], file


def _or_empty(name: str, found: Iterator[Message | Skipped]) -> Iterator[Message | Skipped]:
    """An empty mbox among others is usual. One that is given by name is a mistake."""
    yield next(found, Skipped(name, EMPTY_MAILBOX))
    yield from found


def _folder(folder: Path, label: Label | None, seen: set[Path]) -> Iterator[Message | Skipped]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    if folder.name == "dbox-Mails":
        yield Skipped(str(folder), saved.DBOX)
        return
    try:
        entries = sorted(filter(_is_wanted, folder.iterdir()))
    except OSError as error:
        yield _unreadable(str(folder), error)
        return
    for entry in entries:
        if misfit := _misfit(_levels(entry), label):
            yield Skipped(
                str(entry), f"a folder of {misfit} mail, not taken for {label} unless named by itself"
            )
        elif label is Label.HAM and (sign := _sign_of_spam(entry)):
            yield Skipped(str(entry), f"{sign}, so it is not taken for ham unless named by itself")
        elif entry.is_dir():
            yield from _folder(entry, label, seen)
        elif entry.is_file():
            yield from _file(entry, label)
        else:
            yield Skipped(str(entry), "not a regular file")


def _is_wanted(entry: Path) -> bool:
    if entry.name == "tmp":
        return not _is_maildir(entry.parent)
    if entry.name == "Attachments":  # Apple Mail keeps them apart from their messages.
        return not (entry.parent / "Messages").is_dir()
    return not HOUSEKEEPING.fullmatch(entry.name) or _is_maildir(entry)


def _is_maildir(folder: Path) -> bool:
    return any(os.path.isdir(folder / part) for part in MAILDIR_PARTS)  # noqa: PTH112


def _levels(entry: Path) -> list[str]:
    """The folder names in a file name: Maildir writes Junk/2026 as .Junk.2026, in modified UTF-7."""
    name = MAILBOX_SUFFIX.sub("", entry.name)
    if not name.startswith("."):
        return [name]
    utf7 = os.fsencode(name).replace(b"&", b"+").replace(b",", b"/")
    return [*name.split("."), *utf7.decode("utf-7", "replace").split(".")]


def _misfit(folder_names: Iterable[str], label: Label | None) -> Purpose | None:
    return next((purpose for purpose in map(purpose_of, folder_names) if purpose in MISFITS[label]), None)


def _sign_of_spam(entry: Path) -> str | None:
    """For a folder or an mbox whose name is none of the usual ones."""
    names = _levels(entry)
    is_known = entry.name in MAILDIR_PARTS or names[-1].lower() == "inbox" or purpose_of(names[-1])
    if is_known or not (entry.is_dir() or (entry.is_file() and not _holds_one_message(entry))):
        return None
    first = [one for one in islice(read(entry), _LOOKED_AT) if isinstance(one, Message)]
    if not first or first[0].name == str(entry):  # A single message has no folder's name.
        return None
    if any(is_doubtful(name) and not _NEGATED.search(name) for name in names):
        return "its name speaks of spam or of deleting"
    if entry.is_dir():  # Its subfolders and mboxes are each judged in their turn.
        own = (entry, *map(entry.joinpath, MAILDIR_PARTS))
        first = [one for one in first if Path(one.name).parent in own and Path(one.name).is_file()]
    if 2 * sum(_is_marked(one.raw) for one in first) > len(first) >= _FEWEST:
        return "most of its mail is marked as spam"
    return None


def _is_marked(raw: bytes) -> bool:
    return our_verdict(raw) is Verdict.SPAM or bool((other := other_verdict(raw)) and other.spam)


def _file(path: Path, label: Label | None) -> Iterator[Message | Skipped]:
    if MAILDIR_DELETED.search(path.name):
        yield Skipped(str(path), "marked as deleted")
    elif _holds_one_message(path):
        yield read_one(path, label)
    else:
        try:
            with path.open("rb") as stream:
                yield from _stream(str(path), stream, label)
        except OSError as error:
            yield _unreadable(str(path), error)


def _holds_one_message(path: Path) -> bool:
    in_maildir = path.parent.name in MAILDIR_PARTS and re.match(r"\d+\.", path.name)
    return bool(in_maildir) or path.name.lower().endswith((".eml", ".eml.gz", ".emlx"))


def _stream(name: str, stream: BufferedReader, label: Label | None) -> Iterator[Message | Skipped]:
    try:
        is_mbox, messages = saved.split(stream)
        for number, raw in enumerate(messages, 1):
            if is_mbox:
                yield _from_mbox(f"{name}:{number}", raw, label)
            else:
                yield _vetted(name, raw, strict=bool(label) or name != "-")
    except saved.UNREADABLE as error:
        yield _unreadable(name, error)


def _from_mbox(name: str, raw: bytes, label: Label | None) -> Message | Skipped:
    # The mail program writes its copy of a field above any that the sender wrote.
    header = saved.header_of(raw)
    if any(re.match(flag, value(header, field), re.IGNORECASE) for field, flag in MBOX_DELETED.items()):
        return Skipped(name, "marked as deleted")
    # Gmail exports all its folders as one mbox.
    if misfit := _misfit(GMAIL_LABEL.findall(decode_words(value(header, "X-Gmail-Labels"))), label):
        return Skipped(name, f"filed as {misfit} mail in Gmail")
    return _vetted(name, raw, strict=bool(label))


def _vetted(name: str, raw: bytes, strict: bool) -> Message | Skipped:
    if not raw:
        return Skipped(name, "empty")
    if kind := saved.foreign_kind(raw):
        return Skipped(name, kind)
    if strict and not saved.looks_like_mail(raw):
        return Skipped(name, "not mail: it does not begin with a mail header")
    return Message(name, raw)


def _unreadable(name: str, error: Exception) -> Skipped:
    return Skipped(name, f"cannot be read: {getattr(error, 'strerror', None) or error}")
