import bz2
import gzip
import io
import lzma
import mailbox
import os
import pickle
import sys
import tracemalloc
from codecs import BOM_UTF8

import lz4.block
import lz4.frame
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from spamd.errors import SpamdError
from spamd.labels import Label
from spamd.mail import saved
from spamd.mail.features import features
from spamd.mail.identity import digest
from spamd.mail.mailboxes import Message, Skipped, indexed_bytes, read, read_index
from spamd.mail.parse import parse

SEPARATOR = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def mail(subject, body="Hello.\n", above=""):
    return f"{above}From: ann@example.org\nSubject: {subject}\n\n{body}".encode()


def mbox(*messages):
    return b"".join(SEPARATOR + raw + b"\n" for raw in messages)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def raws(path, label=None):
    return [found.raw for found in read(path, label) if isinstance(found, Message)]


def reasons(path, label=None):
    return [found.reason for found in read(path, label) if isinstance(found, Skipped)]


@pytest.mark.parametrize("name", ["a.eml", "A.EML", "no suffix", "größe 日本.eml", os.fsdecode(b"\xff.eml")])
@pytest.mark.parametrize("before", [b"", BOM_UTF8, b"\r\n\r\n", b"     \n", SEPARATOR, BOM_UTF8 + SEPARATOR])
def test_a_saved_message_is_read_without_what_saving_put_before_it(tmp_path, name, before):
    write(tmp_path, {name: before + mail("one")})
    assert raws(tmp_path / name, Label.HAM) == raws(tmp_path, Label.HAM) == [mail("one")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_mbox_gives_back_its_messages_byte_for_byte(tmp_path, pack, newline):
    messages = [mail("one"), mail("two", "Ends in a blank line.\n\n"), mail("three")]
    write(tmp_path, {"box": pack(mbox(*messages).replace(b"\n", newline))})
    assert raws(tmp_path / "box") == [raw.replace(b"\n", newline) for raw in messages]


@pytest.mark.parametrize(("name", "content"), [("a.eml", mail("one")), ("box", mbox(mail("one")))])
def test_lines_may_end_in_a_bare_cr(tmp_path, name, content):
    assert raws(write(tmp_path, {name: content.replace(b"\n", b"\r")})) == [mail("one")]


LINES = st.sampled_from(["", "From here on", ">From there", SEPARATOR.decode().strip(), "To: bob", "text"])


@given(st.lists(st.lists(LINES, max_size=6), min_size=1, max_size=4))
def test_any_body_survives_quoting(bodies):
    messages = [mail("s", "".join(f"{line}\n" for line in body)) for body in bodies]
    quoted = [raw.replace(b"\n>From ", b"\n>>From ").replace(b"\nFrom ", b"\n>From ") for raw in messages]
    assert list(saved.split(io.BufferedReader(io.BytesIO(mbox(*quoted))))[1]) == messages


@pytest.mark.parametrize("name", ["spamassassin", "modern-early"])
def test_real_mail_is_the_same_from_an_mbox_as_from_its_own_file(tmp_path, corpus, name):
    originals = [indexed_bytes(file) for _, _, file in read_index(corpus(name))]
    originals = originals[:60] + [raw for raw in originals if b"From " in raw.partition(b"\n\n")[2]][:200]
    box = mailbox.mbox(tmp_path / "box")
    for raw in originals:
        box.add(raw)
    box.close()
    for original, copy in zip(originals, raws(tmp_path / "box"), strict=True):
        assert digest(copy) == digest(original)
        assert pickle.dumps(features(parse(copy))) == pickle.dumps(features(parse(original)))


def test_a_broken_message_in_an_mbox_does_not_join_the_one_before(tmp_path):
    write(tmp_path, {"box": mbox(mail("one"), b"no header\n", mail("two"))})
    assert raws(tmp_path) == [mail("one"), b"no header\n", mail("two")]


def test_an_unquoted_from_in_a_body_does_not_start_a_message(tmp_path):
    raw = mail("one", "Hello.\n\nFrom now on we meet here.\nAgenda: none\n\nFrom 9:30 to noon\nwe talk.\n")
    assert raws(write(tmp_path, {"box": mbox(raw, mail("two"))})) == [raw, mail("two")]


@pytest.mark.parametrize("name", ["a.eml", "cur/1767225600.M1P2.host:2,S"])
def test_a_message_file_cannot_smuggle_in_a_second_message(tmp_path, name):
    raw = mail("one") + b"\n" + mbox(mail("smuggled"))
    assert raws(write(tmp_path, {name: SEPARATOR + raw})) == [raw]


def test_thunderbird_folders_are_read_without_their_deleted_mail(tmp_path):
    kept = mail("kept", above="X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00010000\nX-Mozilla-Status: 0008\n")
    deleted = mail("deleted", above="X-Mozilla-Status: 0009\n")
    deleted_on_server = mail("gone", above="X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n")
    files = {
        "Inbox": b"From - Mon Jan 05 10:00:00 2026\n%s\nFrom \n%s\nFrom - \n%s"
        % (deleted, kept, deleted_on_server),
        "Inbox.msf": b"// <!-- <mdb:mork:z",
        "Inbox.sbd/Work": mbox(mail("work")),
        "Archives": b"",
        "msgFilterRules.dat": b'version="9"',
    }
    assert raws(write(tmp_path, files)) == [kept, mail("work")]
    assert reasons(tmp_path) == ["marked as deleted"] * 2


def test_a_maildir_is_read_with_its_subfolders_but_not_its_housekeeping(tmp_path):
    files = {
        ".Work.2026/cur/1.host:2,S": mail("work"),
        "cur/2.host,S=40:2,RS": gzip.compress(mail("compressed by Dovecot")),
        "cur/3.host:2,ST": mail("deleted"),
        "new/4.host": mail("new"),
        "tmp/5.host": mail("half written"),
        ".git/COMMIT_EDITMSG": mail("hidden"),
    }
    clutter = ".DS_Store cur/._2.host dovecot.index.log dovecot.list.index dovecot-uidlist subscriptions"
    write(tmp_path, files | dict.fromkeys(clutter.split(), b"\0\1"))
    assert raws(tmp_path, Label.HAM) == [mail("work"), mail("compressed by Dovecot"), mail("new")]
    assert reasons(tmp_path, Label.HAM) == ["marked as deleted"]


@pytest.mark.parametrize(
    "name",
    [
        *(f"{folder}/cur/1.host" for folder in [".Junk", ".INBOX.Spam.Old", ".Trash", ".Sent", ".Drafts"]),
        ".Courrier ind&AOk-sirable/cur/1.host",
        "Junk E-mail/a.eml",
        "Junk",
        "spam.mbox.gz",
        "Trash.sbd/Work",
        ".Old junk 2019/cur/1.host",
    ],
)
def test_junk_inside_a_mailbox_of_ham_is_not_learned_unless_named(tmp_path, name):
    write(tmp_path, {"cur/1.host": mail("ham"), name: mail("junk")})
    assert raws(tmp_path, Label.HAM) == [mail("ham")]
    assert "not taken for ham" in reasons(tmp_path, Label.HAM)[0]
    assert len(raws(tmp_path)) == 2
    assert raws(tmp_path / name.split("/")[0], Label.HAM) == [mail("junk")]


def test_an_oddly_named_folder_of_marked_mail_is_not_learned_as_ham(tmp_path):
    marked = [mail(f"offer {n}", above="X-Spam-Flag: YES\n") for n in range(3)]
    good = {
        "Work/Plans": mbox(marked[0], mail("a"), mail("b")),
        "no_spam/a.eml": mail("c"),
        "spam-1.txt": mail("d"),
    }
    spam = {
        "Work/Nope": mbox(*marked, mail("missed")),
        **{f".Nope/cur/{n}.host": marked[n] for n in range(3)},
    }
    write(tmp_path, good | spam)
    assert raws(tmp_path, Label.HAM) == [marked[0], *map(mail, "abcd")]
    assert ["marked as spam" in one for one in reasons(tmp_path, Label.HAM)] == [True, True]
    assert len(raws(tmp_path / ".Nope", Label.HAM)) == 3


def test_ham_inside_a_folder_of_spam_is_not_learned(tmp_path):
    write(tmp_path, {"spam/a.eml": mail("spam"), "Not Spam/b.eml": mail("ham")})
    assert raws(tmp_path, Label.SPAM) == [mail("spam")]


def test_spam_in_a_gmail_export_is_not_learned_as_ham(tmp_path):
    ham, spam = (mail("s", above=f"X-Gmail-Labels: {labels}\n") for labels in ("Inbox,Opened", "Unread,Spam"))
    assert raws(write(tmp_path, {"All mail.mbox": mbox(ham, spam)}), Label.HAM) == [ham]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + mail("inside"), "Outlook .msg"),
        ("a.pst", b"!BDN\0\0", "Outlook .pst"),
        ("a.png", PNG, "picture"),
        ("renamed.eml", b"\xff\xd8\xff\xe0\0\x10JFIF", "picture"),
        ("a.zip", b"PK\x03\x04", "archive"),
        ("a.eml", mail("one").decode().encode("utf-16"), "UTF-16"),
        ("a.eml", b"", "empty"),
        ("notes.txt", b"Note: buy milk\n", "not mail"),
        ("cut.gz", gzip.compress(mbox(mail("one")))[:-12], "cannot be read"),
    ],
)
@pytest.mark.parametrize("label", [None, Label.SPAM])
def test_what_is_not_mail_is_refused_by_name(tmp_path, name, content, reason, label):
    [skipped] = read(write(tmp_path, {name: content}), label)
    assert skipped.name == str(tmp_path / name)
    assert reason in skipped.reason


def test_a_message_with_no_header_is_scored_but_not_learned(tmp_path):
    write(tmp_path, {"a.eml": b"no header at all"})
    assert raws(tmp_path) == [b"no header at all"]
    assert raws(tmp_path, Label.SPAM) == []


def test_an_empty_mbox_is_reported_only_when_given_by_name(tmp_path):
    assert reasons(write(tmp_path, {"box": b""}) / "box") == ["an empty mailbox"]
    assert list(read(tmp_path)) == []


def test_links_and_pipes_in_a_folder_neither_loop_nor_block(tmp_path):
    write(tmp_path, {"a.eml": mail("one")})
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert raws(tmp_path) == [mail("one")]
    assert reasons(tmp_path) == ["not a regular file"]


def test_a_missing_path_is_an_error_before_anything_is_read(tmp_path):
    with pytest.raises(SpamdError, match="nowhere: no such file"):
        read(tmp_path / "nowhere")


@pytest.mark.parametrize("count", [1, 3])
def test_standard_input_is_a_message_or_an_mbox(monkeypatch, count):
    content = mail("one") if count == 1 else gzip.compress(mbox(*[mail("one")] * count))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert raws("-") == [mail("one")] * count


def test_memory_follows_the_message_and_not_the_mbox(tmp_path):
    write(tmp_path, {"box": mbox(mail("one", "x" * 20_000 + "\n")) * 1000})
    tracemalloc.start()
    count = sum(1 for _ in read(tmp_path / "box"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < 1_000_000


def test_an_index_may_be_typed_loosely(tmp_path):
    index = "\ufeff# oldest first\r\nSPAM\tmy mail/ä.eml  \r\n\r\n  ham   b.eml".encode()
    write(tmp_path, {"index": index, "my mail/ä.eml": b"", "b.eml": b""})
    assert read_index(tmp_path / "index") == [
        (Label.SPAM, "my mail/ä.eml", tmp_path / "my mail/ä.eml"),
        (Label.HAM, "b.eml", tmp_path / "b.eml"),
    ]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [(b"junk a.eml", "'spam PATH' or"), (b"spam", "'spam PATH' or"), (b"ham gone.eml", "no file .*gone.eml")],
)
def test_a_bad_line_of_an_index_is_named(tmp_path, line, complaint):
    write(tmp_path, {"index": b"ham a.eml\n" + line, "a.eml": b""})
    with pytest.raises(SpamdError, match=f"line 2: .*{complaint}"):
        read_index(tmp_path / "index")


def dovecot_lz4(raw):
    chunks = [lz4.block.compress(raw[at : at + 65536], store_size=False) for at in range(0, len(raw), 65536)]
    return b"Dovecot-LZ4\x0d\x2a\x9b\xc5\0\1\0\0" + b"".join(len(one).to_bytes(4) + one for one in chunks)


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress, lz4.frame.compress, dovecot_lz4]
)
def test_a_compressed_maildir_file_is_read_unless_it_is_cut_off(tmp_path, pack):
    raw = mail("one", "Hello.\n" * 30_000)
    write(tmp_path, {"cur/1793613600.M1.mx:2,S": pack(raw), "cur/1793613601.M1.mx:2,S": pack(raw)[:-20]})
    assert raws(tmp_path, Label.HAM) == [raw]
    assert reasons(tmp_path, Label.HAM)[0].startswith("cannot be read")


@pytest.mark.parametrize("name", ["1.emlx", "1.partial.emlx", "renamed"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_apple_mails_files_are_read(tmp_path, name, newline):
    emlx = b'%-10d\n%b<?xml version="1.0"?>\n<plist version="1.0"></plist>\n' % (
        len(mail("one")),
        mail("one"),
    )
    write(tmp_path, {f"Messages/{name}": emlx.replace(b"\n", newline), "Attachments/1/a.eml": mail("two")})
    assert list(read(tmp_path, Label.HAM)) == [
        (str(tmp_path / "Messages" / name), mail("one").replace(b"\n", newline))
    ]


@pytest.mark.parametrize(
    "labels",
    ["=?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb?=", "Wichtig,\n =?UTF-8?B?0KHQv9Cw0Lw=?=", "Ouvert,Envoyés"],
)
def test_gmails_labels_may_be_translated_and_encoded(tmp_path, labels):
    kept = mail("one", above='X-Gmail-Labels: Inbox,"Eggs,Spam"\n')
    write(tmp_path, {"box": mbox(kept, mail("two", above=f"X-Gmail-Labels: {labels}\n"))})
    assert raws(tmp_path, Label.HAM) == [kept]


@pytest.mark.parametrize("name", ["storage/m.1", "mailboxes/INBOX/dbox-Mails/u.1"])
def test_dbox_is_answered_with_the_command_that_converts_it(tmp_path, name):
    write(tmp_path, {name: b"2 M1e C6b3a1f00\n\1\2N          0000000000000020\n" + mail("one")})
    assert "doveadm backup" in "".join(reasons(tmp_path, Label.HAM))


def test_an_empty_index_is_an_error(tmp_path):
    with pytest.raises(SpamdError, match="INDEX is empty"):
        read_index(write(tmp_path, {"index": b"# nothing\n\n"}) / "index")
