"""The checks of `spamd doctor`. They change nothing, and one that fails does not stop the rest."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from spamd.command import COMMAND
from spamd.config import SERVICE_CONFIG, Settings
from spamd.config.section import Address
from spamd.doctor import dns as dns_checks
from spamd.doctor import postfix as postfix_checks
from spamd.doctor import sendmail as sendmail_checks
from spamd.doctor.findings import Finding, failed, ok, permits, warning
from spamd.doctor.senders import set_aside
from spamd.errors import SpamdError
from spamd.filter.decision import REJECTION
from spamd.filter.record import TEST_QUEUE_ID
from spamd.gateways.milter_client import MilterReply, deliver
from spamd.gateways.sockets import connect
from spamd.imap import probe, problems
from spamd.labels import Label, Verdict
from spamd.learning.trainer import daemon_is_running, scoring_fault
from spamd.mail.headers import STATUS
from spamd.mail.parse import GTUBE
from spamd.model.readiness import shortfall
from spamd.store.database import Database
from spamd.store.ledger import Ledger
from spamd.store.watching import account_states

_PATIENCE = 5  # Seconds.
_ACCOUNTS_SHOWN = 10
_FOLDERS_SHOWN = 3
_LITTLE_SPACE = 200 * 2**20
_TEST_MESSAGE = b"From: doctor@spamd.invalid\nSubject: A test by spamd doctor\n\nThis is never delivered.\n"
_LOG = "read its log (`journalctl -u spamd-milter`)"


def examine(
    settings: Settings, config: Path | None, postfix: Path | None, sendmail: Path | None, is_new: bool = False
) -> Iterator[tuple[str, Finding]]:
    """Yield each finding with its topic. `config` is the file that the settings came from.

    At a site that `is_new`, an untrained model is no failure.
    """
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "config": partial(_config, settings, config),
        "store": partial(_store, settings),
        "model": partial(_model, settings, is_new),
        "sockets": partial(_sockets, settings),
    }
    if milter := settings.listen.addresses().get("milter"):
        checks["milter"] = partial(_milter, milter, settings, is_new)
        if sendmail or (sendmail_checks.is_set_up() and not postfix_checks.find_postconf(postfix)):
            checks["sendmail"] = partial(sendmail_checks.check, milter, settings.daemon.deadline, sendmail)
        else:
            checks["postfix"] = partial(postfix_checks.check, milter, settings.daemon.deadline, postfix)
    checks["dns"] = partial(dns_checks.check, settings)
    checks["imap"] = partial(_imap, settings)
    for topic, check in checks.items():
        try:
            for finding in check():
                yield topic, finding
        except SpamdError as error:  # Its text holds the fix.
            yield topic, failed(str(error))
        except OSError as error:
            yield topic, failed(str(error), "check the file's owner and mode, or run doctor as root")


def _config(settings: Settings, file: Path | None) -> Iterator[Finding]:
    if file:
        yield ok(f"{file} is valid")
    elif SERVICE_CONFIG.parent.exists() and os.getuid() != 0:
        yield failed(f"cannot read {SERVICE_CONFIG}, so the defaults were checked", "run doctor as root")
    else:
        yield ok("there is no config file, so the defaults apply")
    if settings.daemon.dry_run:
        yield warning(
            "this is a trial, or dry run: no mail is marked",
            f"when you are ready, run `{COMMAND} setup --no-trial`, or remove `daemon.dry_run`",
        )
    user, groups = os.geteuid(), [os.getegid(), *os.getgroups()]
    secrets = {settings.store.password_file, *(table.password_file for table in settings.imap.accounts)}
    for secret in sorted(path for path in secrets if path and path.exists()):
        if secret.stat().st_mode & stat.S_IROTH:
            yield warning(f"every user may read the password in {secret}", f"run `chmod o-r {secret}`")
        elif user != 0 and not permits(user, groups, secret, os.R_OK) and not _reads_its_secrets(settings):
            # Root, acting as the service's user, can still read it, so the logins below would pass.
            yield failed(f"the filter's user cannot read {secret}", f"run `chown {user} {secret}`")


def _reads_its_secrets(settings: Settings) -> bool:
    """A daemon that root started keeps the right to read them, and shows that by working."""
    if not daemon_is_running(settings) or scoring_fault(settings):
        return False
    with Database.open(settings, create=False) as database:
        return not any("cannot read" in (account.error or "") for account in account_states(database))


def _store(settings: Settings) -> Iterator[Finding]:
    with Database.open(settings, create=False) as database:
        if database.stand_in:
            yield failed(
                f"{database.name} does not exist", "start the filter, or name its folder with --data"
            )
            return
        with database.write():
            pass
        for lesson in Ledger(database).lessons():
            _ = lesson.mail
        yield ok(f"{database.name} is writable, and every lesson can be read")
    if not settings.store.url and (free := shutil.disk_usage(settings.data).free) < _LITTLE_SPACE:
        yield warning(f"its disk has only {free >> 20} MiB free", "free some space, or learning will stop")


def _model(settings: Settings, is_new: bool) -> Iterator[Finding]:
    try:
        with Database.open(settings, create=False) as database:
            counts, received = Ledger(database).counts(), Ledger(database).received()
    except SpamdError:
        yield warning("its lessons could not be counted", "mend the store first")
        return
    if (missing := shortfall(received)) and is_new:
        fix = (
            f"wait for it to learn from the mailboxes, or run `{COMMAND} learn --spam PATH... --ham PATH...`"
        )
        yield warning(f"it needs {missing}; until then it marks only forged and listed mail", fix)
    elif missing:
        yield failed(f"untrained: it needs {missing}", f"run `{COMMAND} learn --spam PATH... --ham PATH...`")
    else:
        yield ok(f"ready, with {counts[Label.SPAM]:,} spam and {counts[Label.HAM]:,} ham lessons")
    yield from set_aside(settings)


def _sockets(settings: Settings) -> Iterator[Finding]:
    for name, address in settings.listen.addresses().items():
        start = f"start the filter (`systemctl start spamd-milter`), or set `listen.{name}` to its address"
        yield _reach(name, address, start)
    if settings.listen.smtp and (hop := settings.smtp.next_hop):
        yield _reach("the next hop", hop.address, "start that server, or correct `smtp.next_hop`")


def _reach(name: str, address: Address, fix: str) -> Finding:
    try:
        connect(address, _PATIENCE).close()
    except PermissionError:
        return failed(f"this user may not open {address}", "run doctor as root")
    except OSError as error:
        return failed(f"{name} is not listening on {address}: {error.strerror or error}", fix)
    return ok(f"{name} is listening on {address}")


def _milter(address: Address, settings: Settings, is_new: bool) -> Iterator[Finding]:
    """GTUBE is spam whatever the model says, so it takes a plain message to test the model."""
    send = partial(deliver, address, timeout=settings.daemon.deadline + _PATIENCE, queue_id=TEST_QUEUE_ID)
    try:
        gtube, plain = _verdict(send(_TEST_MESSAGE + GTUBE.encode())), _verdict(send(_TEST_MESSAGE))
    except OSError as error:
        fix = f"see that the filter, and no other program, has that address; {_LOG}, and restart it"
        yield failed(f"no answer to a test message at {address}: {error.strerror or error}", fix)
        return
    if gtube is None and settings.daemon.dry_run:
        yield ok("a test message passed unmarked, as it should in a dry run")
    elif gtube is None:
        fix = "restart the filter without --dry-run, and see that no other milter has its address"
        yield failed("the GTUBE test message got no verdict", fix)
    elif gtube != Verdict.SPAM or plain == Verdict.UNSCORED:
        yield failed("it accepts mail without scoring it", f"{_LOG} for the failure")
    elif plain == Verdict.UNTRAINED and not is_new:
        yield failed("it answers `untrained`", f"see that it has enough lessons, and serves {settings.data}")
    else:
        yield ok("it scored a test message, and found GTUBE to be spam")


def _verdict(outcome: MilterReply) -> str | None:
    if outcome.reply == " ".join(REJECTION):
        return Verdict.SPAM
    found = re.search(r"verdict=(\w+)", outcome.headers.get(STATUS, ""))
    return found[1] if found else None


def _imap(settings: Settings) -> Iterator[Finding]:
    if not settings.imap.accounts:
        yield warning(
            "no mailbox is watched, so users' moves teach nothing", "add an [[imap.accounts]] table"
        )
    accounts = probe.probe(settings)
    yield from (failed(str(problem)) for problem in probe.errors(accounts))
    noticed = probe.warnings(accounts)
    with suppress(SpamdError), Database.open(settings, create=False) as database:  # `store` reports it.
        noticed += problems.warnings(database)
    yield from (warning(str(problem)) for problem in {one.text: one for one in noticed}.values())
    working = [account for account in accounts if not account.error]
    for account in working[:_ACCOUNTS_SHOWN]:
        roles = [f"{role}: {_some(names)}" for role, names in account.folders.items()]
        yield ok(f"{account.name} on {account.server} logs in; {'; '.join(roles)}")
    if len(working) > _ACCOUNTS_SHOWN:
        yield ok(f"{len(working) - _ACCOUNTS_SHOWN:,} more accounts log in")


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= _FOLDERS_SHOWN else f"{len(names):,} folders"
