import os
import pwd
import subprocess
import sys

import pytest

from spamd.cli import COMMANDS
from tests import samples
from tests.servers.daemon import run_cli


def test_help_lists_every_command_without_loading_any():
    imports = run_cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"  {name}  " in imports.stdout for name in COMMANDS)
    assert "click" in imports.stderr
    assert not {"numpy", "sqlalchemy", "structlog"} & set(imports.stderr.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_examples(name):
    assert "Example" in run_cli(name, "--help").stdout


def test_the_version_is_shown():
    assert run_cli("--version").stdout.startswith("spamd, version 0.")


def test_the_shell_completes_commands():
    asked = {"_SPAMD_COMPLETE": "bash_complete", "COMP_WORDS": "spamd le", "COMP_CWORD": "1"}
    assert run_cli(env=os.environ | asked).stdout.split() == ["plain,learn", "plain,lessons"]


def test_a_misplaced_option_is_told_where_to_go():
    assert "goes before the command" in run_cli("status", "--data", "here", check=False).stderr


def test_the_daemon_imports_nothing_of_the_lab():
    script = "import sys, spamd.cli.serve, spamd.daemon.supervisor; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "spamd.imap.watcher" in modules
    assert not {"spamd.lab", "sklearn", "scipy", "matplotlib"} & set(modules)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root: run scripts/test")
def test_root_reads_any_mail_but_writes_as_the_datas_owner(folder):
    data, private, owner = folder / "data", folder / "private", pwd.getpwnam("nobody")
    data.mkdir()
    os.chown(data, owner.pw_uid, owner.pw_gid)
    private.mkdir(mode=0o700)
    (private / "one.eml").write_bytes(samples.spam())
    assert "1 learned" in run_cli("--data", data, "learn", "--spam", private).stdout
    assert {file.stat().st_uid for file in data.iterdir()} == {owner.pw_uid}
