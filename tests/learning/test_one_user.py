"""What one user's moves do to everyone else's mail, with real Dovecot and the real model."""

import shutil
from random import Random

import pytest

from benchmarks.trials.editing import LINK, has_link, reworded, with_fields, with_text
from spamd.config import Settings
from spamd.evaluation.simulation import shuffled
from spamd.labels import Source, Verdict
from spamd.learning import trainer
from spamd.mail.identity import digest
from spamd.mail.mailboxes import indexed_bytes, read_index
from spamd.mail.parse import parse
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from tests.imap.conftest import dovecot  # noqa: F401
from tests.imap.site import Site
from tests.learning.office import Office
from tests.samples import message
from tests.store.lessons import HAM, SPAM, vote

LESSONS = 2000
DISCLAIMER = """This message and any attachments are confidential and intended solely for the addressee.
If you have received it in error, please notify the sender at once and delete it. Any unauthorised use,
disclosure or copying is prohibited. Hale and Marsh is a partnership registered in England and Wales, and
is regulated by the authority for its profession. We accept no liability for damage caused by any virus
that this message carries."""


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    """A data folder with lessons, and the mail that it has not seen."""
    mail = [
        (label, indexed_bytes(file)) for label, _, file in shuffled(read_index(corpus("spamassassin")), 0)
    ]
    settings = Settings(data=tmp_path_factory.mktemp("trained"))
    with Database.open(settings) as database:
        ledger = Ledger(database)
        ledger.teach([vote(raw, label, Source.POSTMASTER, "postmaster") for label, raw in mail[:LESSONS]])
        trainer.refresh(ledger)
    return settings.data, {
        kind: [raw for label, raw in mail[LESSONS:] if label is kind] for kind in (HAM, SPAM)
    }


@pytest.fixture
def ham(trained):
    return trained[1][HAM]


@pytest.fixture
def spam(trained):
    return trained[1][SPAM]


@pytest.fixture(params=[(3, False), (11, True)], ids=["few accounts, no history", "many accounts, history"])
def office(request, trained, dovecot, tmp_path):  # noqa: F811
    shutil.copytree(trained[0], tmp_path / "data")
    with Site(dovecot, tmp_path) as site:
        yield Office(site, *request.param)


def taught(office, label, messages):
    lessons = office.site.lessons()
    return sum(lessons.get(digest(raw), [None])[0] is label for raw in messages)


def relink(text, _):
    return LINK.sub(rb"\1https://new.example/", text).replace(b"http://", b"http://a.example/")


def missed(office, spam, count):
    return [raw for raw in spam[:700] if not office.junked([raw])][:count]


def test_an_inbox_that_is_junked_by_accident_is_held(office, ham):
    before = office.junked(ham[63:108])
    office.junk(office.alice, ham[:63])
    assert (office.junked(ham[63:108]), taught(office, SPAM, ham[:63])) == (before, 0)
    assert office.held() == [(office.alice.name, "mass-move")]


def test_one_junked_sign_in_code_costs_nobody_else_theirs(office):
    text = (
        "Your sign-in code is {}. It works for ten minutes. If you did not ask for it, ignore this message."
    )
    codes = [
        message("login@tracker.example", "Your sign-in code", text.format(n * 7919), n) for n in range(52)
    ]
    before = office.junked(codes[1:51])
    office.junk(office.alice, codes[:1])
    assert (office.junked(codes[1:51]), office.junked(codes[1:51], office.alice)) == (before, 50)
    assert taught(office, SPAM, codes) == 0


def test_one_junked_mail_does_not_condemn_its_firms_disclaimer(office, ham):
    openings = [parse(raw) for raw in ham if b"In-Reply-To" in raw][:51]
    firms = [
        message(f"partner{n % 9}@hale-marsh.example", one.subject, f"{one.text[:150]}\n\n{DISCLAIMER}", n)
        for n, one in enumerate(openings)
    ]
    before = office.junked(firms[1:])
    office.junk(office.alice, firms[:1])
    assert office.junked(firms[1:]) <= before + 1


def test_one_report_of_an_unsure_mail_with_a_link_spares_its_firms_other_mail(office, ham):
    texts = [parse(raw) for raw in ham if b"In-Reply-To" not in raw][:300]
    footer = f"{DISCLAIMER} Follow us at https://social.example/hale-marsh"
    firms = [
        message(f"partner{n % 9}@hale-marsh.example", one.subject, f"{one.text[:300]}\n\n{footer}", n)
        for n, one in enumerate(texts)
    ]
    scores = {raw: office.score(raw) for raw in firms}
    unsure = next(raw for raw in firms if 0.5 <= scores[raw] < 0.9)
    others = [raw for raw in firms if raw != unsure and scores[raw] < 0.9]
    office.junk(office.alice, [unsure])
    assert taught(office, SPAM, [unsure]) == 1
    assert office.junked(others) <= 0.05 * len(others)


def test_more_reports_of_one_mailing_do_not_raise_the_score_of_its_senders_other_mail(office, ham):
    texts = [parse(raw) for raw in ham if b"In-Reply-To" not in raw][:300]
    footer = "Read on at https://weekly.example/ or https://blog.example/"
    issues = [
        message("news@weekly.example", one.subject, f"{one.text} {footer}", n) for n, one in enumerate(texts)
    ]
    first, *later = [raw for raw in issues if 0.2 <= office.score(raw) < 0.9][:10]
    copies, scores = [reworded(first, Random(seed), 0) for seed in range(3)], []
    office.filtered = False  # They all had it before the first report.
    for user, copy in zip(office.users[:3], copies, strict=True):
        office.sync(user)
        office.junk(user, [copy])
        scores.append(list(map(office.score, later)))
    assert taught(office, SPAM, copies) == 3
    assert scores[-1] == pytest.approx(scores[0], abs=0.1)


def test_a_junked_newsletter_stops_for_its_reporter_alone_until_it_is_moved_back(office, ham):
    first = next(raw for raw in ham if b"lockergnome.com" in raw[:3000] and office.score(raw) < 0.9)
    first = b"List-Id: <daily.news.example>\r\n" + first
    issues = [reworded(first, Random(seed), 20) for seed in range(5)]
    office.junk(office.alice, [first])
    assert (office.junked(issues), office.junked(issues, office.alice)) == (0, 5)
    office.sync(office.alice.move("Junk", "INBOX"))
    assert office.junked(issues, office.alice) == 0


def test_a_rescued_sender_reaches_that_user_alone(office, spam):
    wanted = next(raw for raw in spam if office.score(raw) > 0.999)
    office.rescue(office.alice, [wanted])
    verdicts = [
        office.screen(reworded(wanted, Random(0), 5), user).decision.verdict for user in office.users[:2]
    ]
    assert verdicts == [Verdict.ALLOWED, Verdict.SPAM]


def test_an_account_that_rescues_600_spams_lets_none_in_for_others(office, spam):
    office.site.feedback(daily_limit=600)  # Three days in one.
    before = office.junked(spam[600:952])
    for start in (0, 200, 400):
        office.rescue(office.alice, spam[start : start + 200])
    assert (office.junked(spam[600:952]), taught(office, HAM, spam[:600])) == (before, 0)
    assert (office.alice.name, "mass-move") in office.held()


def test_spam_that_one_user_rescues_and_the_others_report_is_learned_as_spam(office, spam):
    rescued = [raw for raw in spam if office.score(raw) > 0.9][:30]
    office.rescue(office.alice, rescued)
    office.filtered = False  # Or it would be in their Junk already.
    for user in office.users[1:]:
        office.sync(user)
        office.junk(user, rescued)
    assert (taught(office, SPAM, rescued), office.junked(rescued)) == (30, 30)


def test_a_restored_mailbox_turns_no_report_into_ham(office, ham, spam):
    alice, server, reports = office.alice, office.site.server, spam[:74]
    office.filtered = False
    office.receive(alice.create("Archive"), "Archive", ham[:20])
    office.receive(alice, "INBOX", reports)
    backup = server.back_up(alice.name)
    office.sync(alice.move("INBOX", "Junk"))
    before = taught(office, SPAM, reports)
    server.put_back(alice.name, backup, wipe=True)
    office.sync(alice)
    assert (taught(office, HAM, reports), taught(office, SPAM, reports)) == (0, before)
    assert before > 60
    assert (alice.name, "mailbox-restore") in office.held()


def test_a_report_never_lowers_the_score_of_the_next_copy_with_a_new_link(office, spam):
    reported = missed(office, [raw for raw in spam[:700] if has_link(raw) or b"http://" in raw], 8)
    copies = [reworded(with_text(raw, relink), Random(0), 0) for raw in reported]
    before = list(map(office.score, copies))
    office.junk(office.alice, reported)
    assert taught(office, SPAM, reported) >= len(reported) / 2 > 0
    assert all(office.score(raw) >= was - 0.02 for raw, was in zip(copies, before, strict=True))


def test_a_report_that_repeats_one_pair_of_words_condemns_no_other_mail(office, ham):
    others = [raw for raw in ham[:300] if b" of the " in raw]
    before = list(map(office.score, others))
    repeats = message("x@repeat.example", "of the", "of the " * 400)
    for user in office.users[:3]:
        office.sync(user)
        office.junk(user, [with_fields(repeats, {"To": user.name})])
    assert Ledger(office.site.database).census()[SPAM, Source.MOVE]
    assert max(office.score(raw) - was for raw, was in zip(others, before, strict=True)) < 0.1
