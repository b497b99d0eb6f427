"""Fetches headers and messages for one pass. What it cannot get is tried again later, and stops nothing."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import structlog

from spamd.imap.folders import REPORTS, WATCHED
from spamd.imap.parser import Parsed, ParseError, Parser
from spamd.imap.records import Copy, Summary
from spamd.imap.replies import FetchedHeader
from spamd.imap.session import ImapSession

#: Each failure may cost a time-out and a login. After this many, the rest waits for the next pass.
_FAILURES_A_PASS = 5
_NOT_GIVEN = "the server does not give it"


class Fetcher:
    def __init__(self, session: ImapSession, parser: Parser, summary: Summary, user: str, now: int) -> None:
        self._session, self._parser, self._summary = session, parser, summary
        self._user, self._now = user, now
        self._earlier_failures: dict[tuple[str, int], int] = {}
        self._waiting = {(retry.folder, retry.validity, retry.uid) for retry in summary.retries}
        self._most_failed_fetches = session.failed_fetches + _FAILURES_A_PASS

    def headers(self, name: str, uids: Sequence[int]) -> Iterator[FetchedHeader]:
        """The folder must be open."""
        missing = set(uids)
        for header in self._session.headers(uids):
            missing.discard(header.uid)
            yield header
        for uid in sorted(missing):
            self._defer(Copy(name, uid, 0), _NOT_GIVEN, failed=False)

    def retry_headers(self) -> Iterator[tuple[str, FetchedHeader]]:
        """Fetch those that are due one by one, so that a bad message fails alone."""
        retries, self._summary.retries = self._summary.retries, []
        for retry in sorted(retries, key=attrgetter("failures", "folder")):
            name, uid, state = retry.folder, retry.uid, self._summary.folders.get(retry.folder)
            if not state or state.role not in WATCHED or state.status.validity != retry.validity:
                continue
            if not self._session.examine(name):
                self._summary.retries.append(retry)
            elif retry.due > self._now or self._has_given_up:
                # One that was deleted need not be named any longer.
                self._summary.retries += [retry] * (
                    not retry.is_skipped or bool(self._session.present([uid]))
                )
            elif self._session.present([uid]):
                self._earlier_failures[name, uid] = retry.failures
                if header := next(self._session.headers([uid]), None):
                    yield name, header
                else:
                    self._defer(Copy(name, uid, 0), _NOT_GIVEN)
        self._waiting = {(retry.folder, retry.validity, retry.uid) for retry in self._summary.retries}

    def message(self, copy: Copy) -> list[Parsed]:
        """Return nothing if it has moved on, or must be tried again."""
        role, status, *_ = self._summary.folders[copy.folder]
        if (copy.folder, status.validity, copy.uid) in self._waiting:
            return []
        if self._has_given_up:
            self._defer(copy, _NOT_GIVEN, failed=False)
        elif raw := self._session.message(copy.folder, status.validity, copy.uid):
            try:
                return self._parser.parse(raw, forwards=role in REPORTS)
            except ParseError as error:
                self._most_failed_fetches -= 1
                self._defer(copy, str(error))
        else:
            self._defer(copy, _NOT_GIVEN)
        return []

    @property
    def _has_given_up(self) -> bool:
        return self._session.failed_fetches >= self._most_failed_fetches

    def _defer(self, copy: Copy, cause: str, failed: bool = True) -> None:
        failures = self._earlier_failures.get((copy.folder, copy.uid), 0) + failed
        retry = self._summary.retry_later(copy, cause, failures, self._now)
        self._waiting.add((retry.folder, retry.validity, retry.uid))
        if failed and retry.is_skipped:
            log = structlog.get_logger()
            log.warning("message skipped", user=self._user, folder=copy.folder, uid=copy.uid, cause=cause)
