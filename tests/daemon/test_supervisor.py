import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from spamd.gateways.milter_client import MilterSession, deliver, greeting, transaction
from tests import samples
from tests.daemon.traffic import load, recorded, status, unreachable_account, verdict
from tests.servers.daemon import NO_DNS, SPAMD
from tests.servers.everything_on import everything_on
from tests.servers.process import free_port, wait_until

SPAM = samples.spam(100)
TWO_WORKERS = ("--workers", "2")


def more(verdicts, count=50):
    goal = len(verdicts) + count
    wait_until(lambda: len(verdicts) > goal, "more mail")


def replaced(daemon, role, old):
    count = 2 if role == "worker" else 1
    wait_until(lambda: old not in (now := daemon.children(role)) and len(now) == count, f"a new {role}")


@pytest.mark.parametrize("role", ["worker", "trainer", "watcher", "monitor", "web"])
def test_a_process_that_is_killed_under_load_is_replaced_and_no_verdict_is_lost(trained, role):
    daemon = trained(unreachable_account(), options=TWO_WORKERS)
    with everything_on(daemon) as browse, daemon:
        with load(daemon) as verdicts:
            more(verdicts)
            (victim := daemon.children(role)[0]).kill()
            replaced(daemon, role, victim)
            more(verdicts)
        assert set(verdicts) == {"spam"}
        assert daemon.metric("spamd_verdicts_total", verdict="spam") == len(verdicts)
        assert daemon.metric("spamd_process_restarts_total", role=role) == 1
        browse("/history")
    if role != "monitor":  # It holds the records of the last second.
        assert len(recorded(daemon.data)) == len(verdicts)


def test_a_process_that_the_supervisor_inherits_does_not_stay_a_zombie(trained):
    daemon = trained().start(preexec_fn=lambda: os.fork() or os._exit(0))
    try:
        children = psutil.Process(daemon.process.pid).children
        wait_until(lambda: len(children()) == len(daemon.children()), "no zombie")
    finally:
        daemon.stop()


def test_there_is_a_watcher_only_with_accounts_and_earlier_ones_are_still_let_go(trained):
    def accounts():
        return daemon.metric("spamd_imap_accounts")

    with trained() as daemon:
        assert not daemon.children("watcher")
        daemon.reload(unreachable_account())
        wait_until(lambda: accounts() == 1, "the watcher")
    daemon.config.write_text("")
    with daemon:
        wait_until(lambda: accounts() == 0, "the account to be let go")
        assert not daemon.children("watcher")


def test_the_milters_counts_outlast_it(trained):
    with trained() as daemon:
        verdict(daemon, SPAM)
        (victim := daemon.children("milter")[0]).kill()
        replaced(daemon, "milter", victim)
        verdict(daemon, SPAM)
        assert daemon.metric("spamd_verdicts_total", verdict="spam") == 2


def test_mail_flows_past_a_frozen_worker_until_it_is_replaced(trained):
    with trained("[daemon]\ndeadline = 2", options=TWO_WORKERS) as daemon, load(daemon) as verdicts:
        more(verdicts)
        (victim := daemon.children("worker")[0]).suspend()
        replaced(daemon, "worker", victim)
    assert verdicts.count("unscored") <= 1
    assert verdicts.count("spam") > 100


def test_past_the_deadline_mail_is_accepted_unscored_without_its_forged_verdict(trained):
    with trained("[daemon]\ndeadline = 0.5", options=TWO_WORKERS) as daemon:
        for process in [psutil.Process(daemon.process.pid), *daemon.children("worker")]:
            process.suspend()
        with ThreadPoolExecutor(20) as pool:
            outcomes = list(pool.map(deliver, [daemon.milter] * 20, [b"X-Spam-Flag: YES\r\n" + SPAM] * 20))
        daemon.process.send_signal(signal.SIGCONT)
        for outcome in outcomes:
            assert (outcome.reply, status(outcome)["verdict"]) == ("continue", "unscored")
            assert (outcome.headers["X-Spam-Flag"], outcome.removed) == ("NO", [("x-spam-flag", 1)])
        assert daemon.metric("spamd_errors_total", component="scoring") == 20
        assert daemon.events("failure")[0]["error"] == "no verdict within the deadline"
        wait_until(lambda: verdict(daemon, SPAM) == "spam", "new workers")


@pytest.mark.parametrize("everyone", [False, True])
def test_sigterm_finishes_the_mail_in_flight(trained, everyone):
    with trained() as daemon, MilterSession(daemon.milter) as session:
        steps = greeting() + transaction(SPAM)
        session.run(steps[:-3])
        for process in [daemon.process, *(daemon.children() if everyone else ())]:
            process.terminate()
        wait_until(lambda: daemon.events("stopping"), "the stop")
        assert status(session.run(steps[-3:]))["verdict"] == "spam"
        assert daemon.process.wait(60) == 0


def test_sighup_reloads_with_no_dropped_connection_and_refuses_a_bad_config(trained):
    with trained() as daemon, load(daemon), MilterSession(daemon.milter) as session:
        session.run(greeting())
        reloaded = daemon.reload('[thresholds]\nspam = 0.8\n[listen]\nspamc = "inet:7830"')
        assert (reloaded["event"], reloaded["needs_restart"]) == ("reloaded", ["listen"])
        assert status(session.run(transaction(SPAM)))["required"] == "0.800"
        refused = daemon.reload("[thresholds]\nspam = 7")
        assert refused["event"] == "reload refused"
        assert "thresholds.spam" in refused["error"]
        assert status(session.run(transaction(SPAM)))["required"] == "0.800"


def test_a_second_daemon_on_the_same_data_or_socket_is_refused(trained, folder):
    with trained(milter=f"unix:{folder}/milter.sock") as daemon:
        same_data = daemon.cli("serve", "--milter", f"inet:{free_port()}", check=False)
        assert (same_data.returncode, "already serving" in same_data.stderr) == (1, True)
        same_socket = daemon.cli("--data", folder / "other", "serve", "--milter", daemon.milter, check=False)
        assert (same_socket.returncode, "cannot listen on" in same_socket.stderr) == (1, True)
        assert verdict(daemon, SPAM) == "spam"


def test_no_process_outlives_a_killed_daemon_and_its_stale_socket_stops_nothing(trained, folder):
    with trained(milter=f"unix:{folder}/milter.sock") as daemon:
        children = daemon.children()
        daemon.stop(signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, children)), "the children to end")
        assert (folder / "milter.sock").is_socket()
        assert verdict(daemon.start(), SPAM) == "spam"


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_log_that_nobody_reads_holds_up_no_mail(trained):
    daemon = trained()
    command = [*SPAMD, "--data", daemon.data, "serve", "--milter", daemon.milter]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096, env=os.environ | NO_DNS) as process:
        try:
            assert any(b'"ready"' in line for line in process.stderr)
            assert {verdict(daemon, SPAM) for _ in range(200)} == {"spam"}
        finally:
            process.terminate()
