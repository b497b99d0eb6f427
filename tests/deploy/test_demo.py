import os
import re
import signal
import subprocess

import psutil
import pytest

from tests.servers.daemon import SPAMD, run_cli


@pytest.fixture
def home(folder):
    """An environment in which whatever the demo left behind would be in `folder`."""
    return {**os.environ, "HOME": str(folder), "TMPDIR": str(folder), "XDG_DATA_HOME": str(folder)}


def leftovers(folder):
    running = [one for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == str(folder)]
    return [*folder.iterdir(), *running]


def test_a_miss_is_corrected_and_the_next_copy_caught_whatever_this_machine_has_set(folder, home):
    shown = run_cli("demo", env=home | {"SPAMD_DAEMON__DRY_RUN": "true"}, cwd=folder).stdout
    assert re.findall(r"X-Spam-Status: (\w+)", shown) == ["No", "Yes", "No", "Yes"]
    assert len(re.findall(r"because of .* [+-]\d", shown)) == 4
    assert leftovers(folder) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP])
def test_an_interrupted_demo_leaves_nothing_behind(folder, home, ending):
    with subprocess.Popen([*SPAMD, "demo"], env=home, cwd=folder, stdout=subprocess.PIPE) as demo:
        assert demo.stdout.readline().startswith(b"Started")
        demo.send_signal(ending)
    assert demo.returncode != 0
    assert leftovers(folder) == []
