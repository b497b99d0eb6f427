"""The package works when it is installed as a user would, far from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spamd.cli import COMMANDS
from spamd.gateways.milter_client import deliver
from tests import samples
from tests.servers import daemon as daemons
from tests.servers.process import free_port, need
from tests.web.visitor import Visitor

CHECKOUT = Path(__file__).parents[2]

pytestmark = [pytest.mark.packages, pytest.mark.timeout(900)]


def wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, CHECKOUT], check=True
    )
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files that git would take, so that work not yet committed is tested too."""
    git, copy = need("git"), folder / "repository"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Test"]):
        subprocess.run([git, "-C", copy, *command], check=True)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_learns_and_serves(source, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", source(folder)], check=True)
    monkeypatch.setattr(daemons, "SPAMD", (folder / "venv/bin/spamd",))

    web = f"127.0.0.1:{free_port()}"
    with daemons.Daemon(folder / "site", options=["--web", f"inet:{web}"]).teach_samples() as daemon:
        daemon.cli("web-password", "--stdin", stdin=b"a password")
        visitor = Visitor(f"http://{web}", "a password")
        assert "--accent" in visitor.get("/static/base.css")
        assert "marked as spam" in visitor.post("/try", text=samples.spam(100))
        assert deliver(daemon.milter, samples.spam(100)).headers["X-Spam-Flag"] == "YES"
        assert "verdict=ham" in deliver(daemon.milter, samples.ham(100)).headers["X-Spam-Status"]
        assert daemon.metric("spamd_verdicts_total") == 2
        assert daemon.events("failure") == []
        for command in COMMANDS:  # None needs an extra, or a file that the package left out, to load.
            daemon.cli(command, "--help")
