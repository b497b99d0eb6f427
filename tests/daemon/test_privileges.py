"""The daemon when root starts it."""

import os
import re
from pathlib import Path

import psutil
import pytest

from spamd.daemon.privileges import CODE, Right
from tests import samples
from tests.daemon.traffic import verdict
from tests.servers.daemon import Daemon
from tests.servers.process import wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root: run scripts/test")


def rights(process):
    return int(re.search(r"CapPrm:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1], 16)


def is_open_to_all(path):
    return all(folder.stat().st_mode & 0o001 for folder in path.parents)


def test_no_process_stays_root_and_roots_closed_home_still_serves_start_after_start(folder):
    folder.chmod(0o700)
    daemon = Daemon(folder)
    with daemon:
        assert verdict(daemon, samples.spam()) == "untrained"
    daemon.teach_samples()
    os.chown(daemon.data, 0, 0)
    os.chown(daemon.data / "spamd.db", 0, 0)
    with daemon:
        assert verdict(daemon, samples.spam(100)) == "spam"
        wait_until(lambda: daemon.get("/health")[0] == 200, "health")
        assert daemon.reload("[thresholds]\nspam = 0.8")["event"] == "reloaded"
        for process in [psutil.Process(daemon.process.pid), *daemon.children()]:
            assert 0 not in (*process.uids(), *process.gids())
        assert {rights(child) & ~Right.READ_ANY_FILE for child in daemon.children()} == {0}
        needed = 0 if all(map(is_open_to_all, CODE)) else Right.READ_ANY_FILE
        assert {rights(child) for child in daemon.children("worker") + daemon.children("milter")} == {needed}
    assert daemon.events("keeping the right to read any file")
    assert daemon.events("failure") == []


def test_a_folder_that_holds_other_things_is_not_given_away(folder):
    (folder / "data" / "etc").mkdir(parents=True)
    refused = Daemon(folder).cli("serve", "--milter", f"unix:{folder}/milter.sock", check=False)
    assert (refused.returncode, "does not run as root" in refused.stderr) == (1, True)
    assert (folder / "data").stat().st_uid == 0
