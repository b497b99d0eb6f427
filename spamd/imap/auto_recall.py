"""Recalls the unread copies of a spam once users' reports of it have become a lesson. It is opt-in."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import takewhile

import structlog

from spamd.errors import SpamdError
from spamd.imap.accounts import Account
from spamd.imap.context import WatchContext
from spamd.imap.folders import Role
from spamd.imap.parser import ParseError, Parser
from spamd.imap.recall import move_to_junk
from spamd.imap.replies import Flag
from spamd.imap.search import FoundCopy, Wanted, find_copies, in_each
from spamd.imap.session import ImapSession
from spamd.labels import CORRECTIONS, Label, Verdict
from spamd.mail.addresses import of_account
from spamd.mail.features import features
from spamd.store import jobs, recalls
from spamd.store.history import actions, search
from spamd.store.history.actions import Act, UserAction
from spamd.store.ledger import PAGE, Ledger, Lesson
from spamd.store.watching import Key

_JOB = "auto_recall"
#: By then the history has written what arrived before the report.
_DELAY = timedelta(seconds=2)
#: Older reports are left alone, such as those from before the setting was turned on.
_FRESH = timedelta(days=1)
_LOOK_BACK = timedelta(days=7)
#: A user, or the postmaster, has said that this mail is wanted.
_WANTED = (Act.RESCUED, Act.RESTORED)


def recall_reported(context: WatchContext, accounts: Mapping[Key, Account]) -> None:
    database, ledger, now = context.database, Ledger(context.database), datetime.now(UTC)
    position = jobs.position(database, _JOB)
    if position is None or position > ledger.head().position:
        jobs.advance(database, _JOB, position, ledger.head().position)
        return
    # A lesson has a score once the model has learned it.
    page = ledger.page(position, PAGE)
    learned = list(takewhile(lambda one: one.score is not None and one.taught < now - _DELAY, page))
    if learned and jobs.advance(database, _JOB, position, learned[-1].position):
        for lesson in learned:
            if lesson.label is Label.SPAM and lesson.source in CORRECTIONS and lesson.taught > now - _FRESH:
                _recall(context, accounts, lesson)


def _recall(context: WatchContext, accounts: Mapping[Key, Account], lesson: Lesson) -> None:
    settings, since = context.settings, lesson.taught - _LOOK_BACK
    alike = search.alike(context.history.store, lesson.digest, features(lesson.mail).signature, since)
    done = actions.of_messages(context.history.store, {record.digest for record in alike})
    spared = {one.digest for one in done if one.act in _WANTED}
    spared |= {record.digest for record in alike if record.verdict is Verdict.ALLOWED}
    records = [one for one in alike if one.verdict is not Verdict.SPAM and one.digest not in spared]
    wanted = Wanted({one.digest for one in records}, {one.message_id for one in records}, since)
    names = {one.user for one in done if one.act is Act.DELIVERED and one.digest in wanted.digests}
    recipients = {recipient for record in records for recipient in record.recipients}
    chosen = [
        account for key, account in accounts.items() if key.name in names or of_account(key.name, recipients)
    ]

    def unread_spam(session: ImapSession, account: Account) -> Iterator[FoundCopy]:
        with Parser(settings.daemon.deadline) as parser:
            for copy in list(find_copies(session, account, wanted, [Role.KEPT])):
                if not copy.flags & (Flag.READ | Flag.VALUED) and _is_spam(
                    context, session, parser, copy, lesson
                ):
                    yield copy

    found = in_each(settings.imap, chosen, lambda *one: list(unread_spam(*one)))
    if copies := [copy for _, some in found if not isinstance(some, SpamdError) for copy in some]:
        number = recalls.begin(context.database, lesson.digest, automatic=True, taught=False)
        moved, problems = move_to_junk(context.database, accounts, number, copies)
        context.history.note(
            UserAction(one.digest, one.name, Act.RECALLED, datetime.now(UTC)) for one in moved
        )
        log = structlog.get_logger()
        log.info(
            "recalled",
            recall=number,
            lesson=lesson.id,
            messages=len(moved),
            problems=list(map(str, problems)),
        )


def _is_spam(
    context: WatchContext, session: ImapSession, parser: Parser, copy: FoundCopy, lesson: Lesson
) -> bool:
    """Likeness is not enough: a phish is also like the real notice that it imitates."""
    try:
        raw = session.message(copy.folder, copy.validity, copy.uid)
        if not raw:
            return False
        score = context.current_score(parser.parse(raw)[0].mail)
    except ParseError:
        return False
    return copy.digest == lesson.digest if score is None else score >= context.settings.thresholds.spam
