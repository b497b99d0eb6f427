import pytest

from spamd.config.imap import Accounts
from spamd.imap import replies
from spamd.imap.accounts import Account
from spamd.imap.folders import Folder, roles_of


def roles(*listing, reads_shared=True, **table):
    """A folder is its name, then its flags. Those below Public are shared."""
    folders = []
    for entry in listing:
        name, *flags = entry.split(" \\")
        flags = frozenset(f"\\{flag}" for flag in flags)
        folders.append(Folder(name, tuple(name.split("/")), flags, name.startswith("Public/")))
    account = Account(Accounts(host="h", user="u", password_credential="c", **table), "u", reads_shared)
    return list(roles_of(folders, account).values())


@pytest.mark.parametrize(
    ("folder", "role"),
    [
        ("INBOX", "kept"),
        ("Archive/2024", "kept"),
        ("Not spam", "kept"),
        (r"Rubbish \junk", "junk"),
        (r"Spam \trash", "trash"),
        ("JUNK E-MAIL", "junk"),
        ("Courrier indésirable", "junk"),
        ("Courrier inde\u0301sirable", "junk"),
        ("INBOX/Spam", "junk"),
        ("[Gmail]/Spam", "junk"),
        ("Mail/Spam", "junk"),
        ("Gelöschte Elemente", "trash"),
        ("Sent Items", "sent"),
        ("Drafts", "ignore"),
        (r"[Gmail]/Alle Nachrichten \all", "ignore"),
        ("Virtual/Unread", "ignore"),
        ("Trash/Junk", "ignore"),
        ("Junk/2024", "ignore"),
        ("Spam 2019", "in_doubt"),
        ("Slettede ting", "in_doubt"),
        ("Slettet post", "trash"),
        ("INBOX/BORTTAGET", "trash"),
        ("Poistetut viestit", "trash"),
        ("Elementi eliminati", "trash"),
        ("Silinmiş Öğeler".upper(), "trash"),
        ("Удалённые", "trash"),
        ("Uønsket e-post", "junk"),
        ("Calendar", "ignore"),
        ("Calendar/Birthdays", "ignore"),
        ("Sync Issues/Conflicts", "ignore"),
        ("Kontakte", "ignore"),
        ("Work/Notes", "kept"),
        ("EXPUNGED", "ignore"),
        (r"Public/Junk \junk", "ignore"),
    ],
)
def test_a_folder_is_known_by_its_flag_or_else_its_name(folder, role):
    assert roles(folder) == [role]


def test_a_nested_spam_folder_is_junk_only_where_there_is_no_other():
    assert roles("Junk", "Lists/Spam") == ["junk", "in_doubt"]


def test_with_no_known_trash_any_unknown_folder_at_the_top_is_in_doubt():
    folders = ("INBOX", "Tunna", "INBOX/Work", "Work/2024", "Archive")
    assert roles(*folders) == ["kept", "in_doubt", "in_doubt", "kept", "kept"]
    assert roles(*folders, kept=("Work",))[1:3] == ["in_doubt", "kept"]
    assert roles(*folders, trash=("Tunna",)) == ["kept", "trash", "kept", "kept", "kept"]


def test_a_folder_belongs_to_the_namespace_with_the_longest_prefix():
    lines = [b'() "." %b' % name for name in (b"INBOX", b"INBOX.Work", b"user.bob", b"announce")]
    found = replies.folders(lines, {"user.": True, "": True, "INBOX.": False})
    assert [folder.shared for folder in found] == [False, False, True, True]


def test_folders_below_a_flagged_one_are_ignored_and_unselectable_ones_left_out():
    assert roles(r"Eimer \trash", "Eimer/Work", r"Lists \noselect") == ["trash", "ignore"]


def test_the_config_outranks_flags_and_names():
    table = {"junk": ("müll",), "ignore": ("Junk",), "trash": ("Old.Bin",)}
    assert roles("INBOX/Müll", r"Junk \junk", "Old/Bin", **table) == ["junk", "ignore", "trash"]


def test_only_one_user_of_a_list_reads_a_shared_report_folder():
    table = {"spam_reports": ("Public/Bad", "Report")}
    assert roles("Public/Bad", "Report", **table) == ["spam_reports"] * 2
    assert roles("Public/Bad", "Report", reads_shared=False, **table) == ["ignore", "spam_reports"]


def test_names_may_be_atoms_strings_or_literals():
    lines = [
        rb'(\Junk) "/" 007',
        rb'() "\\" "a\\\"b\""',
        (b"() NIL {7}", b"M&APw-l"),
        b"",
        b'() "/" shared/bob',
        b'() "/" "\xff"',
    ]
    found = list(replies.folders(lines, {"shared/": True}))
    assert [folder.path for folder in found] == [("007",), ("a", '"b"'), ("Mül",), ("shared", "bob")]
    assert [folder.shared for folder in found] == [False, False, False, True]
    status = [(b"{3}", b"a b"), b" (MESSAGES 1 UIDNEXT 2 UIDVALIDITY 3)", b"partial (MESSAGES 1)"]
    assert dict(replies.statuses(status)) == {"a b": replies.FolderStatus(3, 2, 1)}
