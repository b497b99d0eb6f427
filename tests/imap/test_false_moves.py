"""What looks like a user's move, or like reading, and is neither."""

import poplib
import shutil

import pytest

from spamd.imap import probe
from spamd.store import preferences
from tests import samples
from tests.imap.site import HAM, HAM_SAMPLE, SEEN, SPAM, SPAM_SAMPLE, Site, dovecot_only, marked
from tests.samples import ham, spam
from tests.servers.dovecot import PASSWORD

LIST = b"List-Id: <news.work.example>\r\n"


def used_mailbox(site, reports):
    """A user with some kept mail, and spam still to be reported."""
    alice = site.user().sync()
    return alice.append("INBOX", *map(ham, range(6)), *map(spam, range(reports))).sync()


def report(alice, reports):
    for number in range(reports):
        alice.move("INBOX", "Junk", spam(number))
    return alice.sync()


@pytest.mark.parametrize(
    "wastebasket", ["Slettet post", "Borttaget", "Poistetut viestit", "Elementi eliminati"]
)
@dovecot_only
def test_spam_deleted_into_an_unflagged_wastebasket_is_no_rescue(site, wastebasket):
    alice = site.user().create(wastebasket).sync().deliver(marked(spam())).sync()
    alice.move("Junk", wastebasket).sync()
    assert (site.lessons(), site.warnings()) == ({}, "")


def test_a_folder_in_doubt_teaches_nothing_and_is_named_until_the_config_settles_it(site):
    alice = site.user().create("Slettede ting").sync().deliver(marked(ham())).sync()
    alice.move("Junk", "Slettede ting").sync()
    assert not site.lessons()
    assert "Slettede ting', which may hold deleted mail" in site.warnings()
    (found,) = probe.warnings(probe.probe(site.settings_with(imap={"accounts": [alice.table]})))
    assert str(found) == site.warnings()
    alice.table["kept"] = ["Slettede ting"]
    alice.restart()
    alice.sync().deliver(marked(ham(1))).sync().move("Junk", "Slettede ting").sync()
    assert (site.counts(), site.lesson(ham(1)), site.warnings()) == ({HAM: 1}, HAM, "")


def test_public_and_groupware_folders_are_not_the_users_kept_mail(site):
    alice = (
        site.user()
        .create("Public/Notices", "Calendar")
        .append("Public/Notices", ham(1), flags=[SEEN], days=9)
    )
    alice.append("Calendar", ham(2), flags=[SEEN], days=9).sync().deliver(marked(spam())).sync()
    alice.move("Junk", "Public/Notices").sync()
    assert not site.lessons()


@pytest.mark.parametrize("policy", ["always-toe", "noham-toe"])
@pytest.mark.parametrize("new_uidvalidity", [False, True])
def test_a_restore_over_imap_is_held_and_the_reports_stand(site, policy, new_uidvalidity):
    site.feedback(policy=policy)
    alice = used_mailbox(site, 3)
    backup = site.server.back_up(alice.name)
    report(alice, 3)
    site.server.put_back(alice.name, backup, wipe=True)
    (alice.renumber("INBOX", "Junk") if new_uidvalidity else alice).sync()
    assert site.counts() == {SPAM: 3}
    assert site.held() == ({"mailbox-restore": 3} if policy == "always-toe" else {})
    assert (alice.name, "rescued") not in site.acts(spam(0))


def test_a_restore_beside_the_present_mail_is_no_rescue_when_junk_is_emptied(site):
    alice = used_mailbox(site, 3)
    backup = site.server.back_up(alice.name)
    report(alice, 3)
    site.server.put_back(alice.name, backup)
    alice.sync().delete("Junk").sync()
    assert site.counts() == {SPAM: 3}


def test_a_restore_that_is_seen_half_done_is_held_too(site):
    alice = used_mailbox(site, 1)
    backup = site.server.back_up(alice.name)
    report(alice, 1).delete("INBOX").delete("Junk").renumber("INBOX", "Junk").sync()
    site.server.put_back(alice.name, {"INBOX": backup["INBOX"][-1:]})
    alice.sync()
    assert (site.counts(), site.held()) == ({SPAM: 1}, {"mailbox-restore": 1})


@dovecot_only
def test_a_restore_of_the_servers_files_is_held(site, tmp_path):
    alice = used_mailbox(site, 1)
    maildir = site.server.maildir(alice.name)
    shutil.copytree(maildir, tmp_path / "backup")
    owner = maildir.stat()
    report(alice, 1).client.logout()
    shutil.rmtree(maildir)
    shutil.copytree(tmp_path / "backup", maildir)
    for path in (maildir, *maildir.rglob("*")):
        shutil.chown(path, owner.st_uid, owner.st_gid)
    alice.client = site.server.client(alice.name)
    alice.sync()
    assert (site.counts(), site.held()) == ({SPAM: 1}, {"mailbox-restore": 1})


@dovecot_only
def test_a_user_who_moves_many_reports_back_is_not_taken_for_a_restore(site):
    report(used_mailbox(site, 6), 6).move("Junk", "INBOX").sync()
    assert (site.counts(), site.held()) == ({HAM: 6}, {})


def test_what_a_users_own_rule_files_in_junk_is_held(site, alice):
    junk = next(name for *_, name in alice.client.list_folders() if name.endswith("Junk"))
    site.server.set_own_rule(alice.name, f'if address :domain "from" "work.example" {{ fileinto "{junk}"; }}')
    alice.deliver(LIST + ham(1)).sync().deliver(ham(0)).deliver(ham(7)).deliver(ham(14)).sync()
    assert (site.lessons(), site.held()) == ({}, {"user-rule": 4})
    assert not preferences.listed(site.database)


@dovecot_only
def test_on_first_sight_a_list_in_junk_is_passed_over(site):
    site.user().append("Junk", LIST + ham(), spam()).sync()
    assert (site.counts(), site.lesson(spam()), site.held()) == ({SPAM_SAMPLE: 1}, SPAM_SAMPLE, {})


@dovecot_only
def test_on_first_sight_spam_from_a_list_that_the_user_reads_is_learned(site):
    site.user().append("Junk", LIST + spam()).append("INBOX", LIST + ham()).sync()
    assert site.lesson(spam()) == SPAM_SAMPLE


@dovecot_only
def test_mail_that_is_filed_at_once_does_not_make_a_rules_work_a_report(site):
    alice = site.user().create("Work").sync().deliver(ham(1)).move("INBOX", "Work")
    alice.append("Junk", LIST + ham()).sync()
    assert (site.lessons(), site.held()) == ({}, {"user-rule": 1})


def test_list_mail_that_was_junked_before_any_pass_saw_it_is_a_report(site, alice):
    alice.deliver(LIST + ham()).move("INBOX", "Junk").sync()
    assert (site.counts(), site.held()) == ({SPAM: 1}, {})


def test_marked_mail_that_never_reaches_junk_is_held_and_named(site):
    site.feedback(spam_is_filed=True)
    alice = site.user().sync().append("INBOX", *(marked(spam(number)) for number in range(3))).sync()
    assert (site.lessons(), site.held()) == ({}, {"not-filed": 3})
    assert "is not reaching Junk" in site.warnings()
    alice.deliver(marked(spam(9))).sync()
    assert not site.warnings()


def test_a_second_wastebasket_is_known_by_the_spam_that_goes_there(site):
    junk = [marked(samples.message(f"x@sender{n}.example", f"Offer {n}", "Buy")) for n in range(7)]
    alice = site.user().create("Weg damit").sync().deliver(marked(ham())).append("Junk", *junk).sync()
    alice.move("Junk", "INBOX", ham()).sync().move("INBOX", "Weg damit")
    for raw in junk[:4]:
        alice.move("Junk", "Weg damit", raw).sync()
    assert site.counts() == {HAM: 5}
    alice.move("Junk", "Weg damit", junk[4]).sync().restart()
    alice.move("Junk", "Weg damit", junk[5]).sync()
    assert (site.counts(), site.lesson(ham())) == ({HAM: 1}, HAM)
    assert "Weg damit', which may hold deleted mail" in site.warnings()
    alice.table["kept"] = ["Weg damit"]
    alice.restart()
    alice.sync().move("Junk", "Weg damit").sync()
    assert (site.counts(), site.lesson(junk[6]), site.warnings()) == ({HAM: 2}, HAM, "")


def test_marked_mail_that_a_users_own_rule_files_is_neither_learned_nor_held(site):
    site.feedback(spam_is_filed=True)
    site.user().create("Shops").sync().append("Shops", marked(spam())).sync()
    assert (site.lessons(), site.held(), site.warnings()) == ({}, {}, "")


@dovecot_only
def test_the_shipped_rule_gives_way_to_a_users_own_and_spares_pop3_users(site, alice):
    server = site.server
    server.set_own_rule(alice.name, 'if address :domain "from" "work.example" { fileinto "INBOX"; }')
    alice.deliver(marked(ham())).deliver(marked(spam()))
    assert [len(server.messages(alice.name, folder)) for folder in ("INBOX", "Junk")] == [1, 1]
    server.deliver("pop3-user", marked(ham()), domain="example.invalid")
    assert [len(server.messages("pop3-user", folder)) for folder in ("INBOX", "Junk")] == [1, 0]


def download(server, name):
    client = poplib.POP3("127.0.0.1", server.pop3_port, timeout=60)
    client.user(name)
    client.pass_(PASSWORD)
    for number in range(client.stat()[0]):
        client.retr(number + 1)
    client.quit()


@dovecot_only
def test_with_the_shipped_config_a_pop3_download_marks_nothing_read(site):
    site.feedback(sample_after_days=0)
    alice = site.user().sync().deliver(spam())
    download(site.server, alice.name)
    alice.sync()
    assert not site.lessons()


def test_a_pop3_download_that_marks_mail_read_gives_no_sample(bare_dovecot, tmp_path):
    with Site(bare_dovecot, tmp_path) as site:
        site.feedback(sample_after_days=0)
        alice = (
            site.user().sync().append("Junk", marked(spam(9))).append("INBOX", *map(spam, range(5))).sync()
        )
        download(site.server, alice.name)
        alice.sync()
        assert all(record.read for record in alice.records().values() if not record.verdict)
        assert not site.lessons()
        assert "seems to be read by POP3" in site.warnings()
        alice.append("Sent", ham(1)).append("INBOX", ham(2), flags=[SEEN]).sync()
        assert (site.counts(), site.lesson(ham(2)), site.warnings()) == ({HAM_SAMPLE: 1}, HAM_SAMPLE, "")
