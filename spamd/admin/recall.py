"""Gets a spam and its near-duplicates out of users' inboxes: list them, move them to Junk, or undo that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from spamd import metrics
from spamd.admin.history import find
from spamd.admin.mailboxes import SEARCHED
from spamd.command import COMMAND
from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.imap.accounts import Account, all_accounts
from spamd.imap.problems import Problem, grouped
from spamd.imap.recall import RECALLED_FROM, Moved, move_back, move_to_junk
from spamd.imap.replies import Flag
from spamd.imap.search import FoundCopy, Wanted, find_copies, in_each
from spamd.imap.session import ImapSession
from spamd.labels import Label, Source, Verdict
from spamd.learning.deliveries import with_delivery
from spamd.mail import domains, headers
from spamd.mail.addresses import of_account
from spamd.mail.features import features
from spamd.mail.identity import digest
from spamd.mail.parse import Mail, parse
from spamd.mail.unwrap import original
from spamd.store import recalls, selection
from spamd.store.database import Database, StoreError
from spamd.store.history import actions, search
from spamd.store.history.actions import Act, UserAction
from spamd.store.history.database import History
from spamd.store.history.record import Record
from spamd.store.ledger import Ledger
from spamd.store.recalls import Recall
from spamd.store.selection import Selection
from spamd.store.votes import POSTMASTER, StoredVote, Vote
from spamd.store.watching import Key


class DeliveredCopy(NamedTuple):
    #: The account, or where no copy was found, the recipient.
    user: str
    #: None if no copy was found: the mail was deleted or downloaded, or the mailbox is not watched.
    folder: str | None
    #: None if it is not known.
    read: bool | None
    answered: bool
    sender: str
    subject: str
    time: datetime
    #: It is the message itself, and no near-duplicate.
    exact: bool
    #: It stays: it is authenticated for another domain, so it may be the mail that a phish imitates.
    other_sender: bool
    #: Set if the recall would move it.
    copy: FoundCopy | None


@dataclass(frozen=True)
class Plan:
    digest: bytes
    #: What is taught. None if no mailbox holds the message any longer.
    mail: Mail | None
    deliveries: list[DeliveredCopy]
    #: The accounts that could not be searched.
    problems: list[Problem]

    @property
    def copies(self) -> list[FoundCopy]:
        return [delivery.copy for delivery in self.deliveries if delivery.copy]


class Result(NamedTuple):
    id: int
    moved: int
    #: Messages that were no longer where they had been, or whose account failed.
    left: int
    #: The message was taught as spam, or by an undo forgotten.
    taught: bool
    problems: list[Problem]


def plan(
    settings: Settings, target: int | str | bytes, *, exact: bool = False, any_sender: bool = False
) -> Plan:
    """List the deliveries of a history id or queue id, or of a message. Nothing is changed.

    `exact` leaves out the near-duplicates. `any_sender` also moves those that have an `other_sender`.
    """
    accounts = _accounts(settings)
    with History.open(settings, create=False) as history:
        named, mail = _named(history, target)
        alike = search.alike(history, named.digest, named.signature)
        records = [record for record in alike if record.digest == named.digest or not exact]
        done = actions.of_messages(history, {record.digest for record in records})
    described = {record.digest: record for record in (named, *records)}
    in_history = any(record.digest == named.digest for record in records)
    since = min(record.time for record in records) if in_history else None
    wanted = Wanted(described.keys(), {record.message_id for record in described.values()}, since)
    fetched: list[bytes] = []

    def search_account(session: ImapSession, account: Account) -> list[FoundCopy]:
        copies = list(find_copies(session, account, wanted, SEARCHED))
        for copy in copies:
            if copy.digest == named.digest and not (mail or fetched):
                fetched.extend(filter(None, [session.message(copy.folder, copy.validity, copy.uid)]))
        return copies

    found = list(in_each(settings.imap, accounts.values(), search_account))
    copies = [copy for _, some in found if not isinstance(some, SpamdError) for copy in some]
    spared = set() if any_sender else _from_other_senders(records, named)
    deliveries = [_found(copy, described[copy.digest], named, copy.digest in spared) for copy in copies]
    deliveries += _not_found(records, copies, done, named)
    problems = grouped((account.key, str(error)) for account, error in found if isinstance(error, SpamdError))
    if mail := mail or (parse(original(fetched[0])) if fetched else None):
        mail = with_delivery(mail, [record for record in records if record.digest == named.digest])
    return Plan(named.digest, mail, sorted(deliveries, key=lambda one: (one.user, one.time)), problems)


def carry_out(database: Database, listed: Plan) -> Result:
    """Teach the message as spam, and move the listed copies to Junk."""
    accounts, ledger = _accounts(database.settings), Ledger(database)
    with database.write():
        is_new = bool(listed.mail) and not _postmasters_vote(ledger, listed.digest)
        if listed.mail:
            ledger.teach([Vote(listed.digest, listed.mail, Label.SPAM, Source.POSTMASTER, POSTMASTER)])
        number = recalls.begin(database, listed.digest, automatic=False, taught=is_new)
    moved = move_to_junk(database, accounts, number, listed.copies)
    _tell_history(database.settings, moved, Act.RECALLED)
    count = len(moved.messages)
    return Result(number, count, len(listed.copies) - count, bool(listed.mail), moved.problems)


def undo(database: Database, recall_id: int) -> Result:
    """Move back what is still in Junk, and forget the lesson. After a failure it can be run again."""
    recall = next((one for one in past_recalls(database) if one.id == recall_id), None)
    if not recall:
        raise SpamdError(
            f"there is no recall {recall_id}: `{COMMAND} recall --list` shows those that can be undone"
        )
    if recall.undone:
        raise SpamdError(f"recall {recall_id} has been undone already")
    moved, ledger = move_back(database, _accounts(database.settings), recall_id), Ledger(database)
    _tell_history(database.settings, moved, Act.RESTORED)
    if votes := recall.taught and _postmasters_vote(ledger, recall.digest):
        selection.forget(ledger, votes)
    if moved.problems:
        recalls.remove(database, recall_id, moved.messages)
    else:
        recalls.mark_undone(database, recall_id)
    count = len(moved.messages)
    return Result(recall_id, count, recall.messages - count, bool(votes), moved.problems)


def past_recalls(database: Database) -> list[Recall]:
    return recalls.every(database)


def _accounts(settings: Settings) -> dict[Key, Account]:
    if not settings.imap.accounts:
        raise SpamdError(
            "a recall works over IMAP, and no mailbox is set up: add [[imap.accounts]] to the config"
        )
    return all_accounts(settings.imap)


def _named(history: History, target: int | str | bytes) -> tuple[Record, Mail | None]:
    if not isinstance(target, bytes):
        record = find(history, str(target))
        if record.outgoing:
            raise SpamdError(f"message {target} was sent by the site: only incoming mail can be recalled")
        return record, None
    raw = original(target, forwards=True)
    mail = parse(raw)
    record = Record(datetime.now(UTC), Verdict.SPAM, sender=mail.sender, subject=mail.subject)
    record.digest, record.signature = digest(raw), features(mail).signature
    record.message_id = headers.value(headers.header(raw), "message-id")
    return record, mail


def _from_other_senders(records: Sequence[Record], named: Record) -> set[bytes]:
    """The digests of the near-duplicates that prove a domain which the named message does not."""
    proven = [
        (one.digest, domains.of_address(one.sender))
        for one in records
        if one.delivery and one.delivery.authenticated
    ]
    its_own = {domain for message, domain in proven if message == named.digest}
    return {message for message, domain in proven if domain not in its_own}


def _found(copy: FoundCopy, record: Record, named: Record, spared: bool) -> DeliveredCopy:
    state = (copy.account.name, copy.title, copy.read, bool(copy.flags & Flag.ANSWERED))
    to_move = copy if copy.role in RECALLED_FROM and not spared else None
    return DeliveredCopy(
        *state, record.sender, record.subject, copy.received, copy.digest == named.digest, spared, to_move
    )


def _not_found(
    records: Sequence[Record], copies: Sequence[FoundCopy], done: Sequence[UserAction], named: Record
) -> Iterator[DeliveredCopy]:
    """The history may still know that such a recipient read the mail."""
    holders, acts = defaultdict(set), defaultdict(list)
    for copy in copies:
        holders[copy.digest].add(copy.account.name)
    for action in done:
        acts[action.digest].append(action)
    for record in records:
        for recipient in record.recipients if record.action != "reject" else ():
            if not any(of_account(name, [recipient]) for name in holders[record.digest]):
                did = {one.act for one in acts[record.digest] if of_account(one.user, [recipient])}
                state = (recipient, None, Act.READ in did or None, Act.ANSWERED in did)
                yield DeliveredCopy(
                    *state,
                    record.sender,
                    record.subject,
                    record.time,
                    record.digest == named.digest,
                    False,
                    None,
                )


def _postmasters_vote(ledger: Ledger, message: bytes) -> list[StoredVote]:
    return selection.chosen(ledger, Selection(frozenset([message]), POSTMASTER, Label.SPAM))


def _tell_history(settings: Settings, moved: Moved, act: Act) -> None:
    now = datetime.now(UTC)
    try:
        with History.open(settings, create=False) as history:
            actions.note(history, [UserAction(one.digest, one.name, act, now) for one in moved.messages])
    except StoreError as error:  # The mail has been moved all the same.
        metrics.failed("recall", error)
