"""deploy/install, on a throwaway copy of this machine."""

import re
import shlex

import pytest

from tests import samples
from tests.deploy.machine import CLONE, Machine

INSTALL = f"{CLONE}/deploy/install"
CONFIG = "/etc/spamd-milter/spamd.toml"


def commands(unit, key):
    return re.findall(rf"(?m)^{key}=(.*)", (CLONE / "systemd" / unit).read_text())


@pytest.mark.packages
@pytest.mark.timeout(900)
def test_it_installs_a_service_that_an_upgrade_keeps(folder):
    with Machine(folder, offline=False) as machine:
        # SpamAssassin's command, and a clone that the service's user cannot read.
        machine.run(f"install /bin/true /usr/sbin/spamd; chmod 700 {CLONE}; rm -f /usr/local/bin/spamd")
        assert "Its command is `spamd-milter`" in machine.run(f"umask 077; {INSTALL}").stdout
        assert machine.run("command -v spamd").stdout == "/usr/sbin/spamd\n"
        units = " ".join(path.name for path in (CLONE / "systemd").iterdir())
        assert "spamd-milter" not in machine.run(f"cd /; systemd-analyze verify {units}").stdout
        enabled = machine.run(
            "systemctl is-enabled spamd-milter spamd-milter-backup.timer spamd-milter-users.timer"
        )
        assert enabled.stdout.split() == ["enabled"] * 3

        machine.path("/root/spam.eml").write_bytes(samples.spam())
        assert (
            "/var/lib/spamd-milter/spamd.db" in machine.run("spamd-milter learn --spam /root/spam.eml").stdout
        )
        (backup,) = commands("spamd-milter-backup.service", "ExecStart")
        machine.run(f"cd /; runuser -u spamd-milter -- {backup}")
        owners = machine.run("find /var/lib/spamd-milter /var/backups/spamd-milter -printf '%u %m\\n'").stdout
        assert set(owners.splitlines()) == {"spamd-milter 700", "spamd-milter 600"}

        first = machine.run("readlink /opt/spamd-milter/current").stdout
        machine.run(f"echo '# ours' >> {CONFIG}; echo secret > /etc/spamd-milter/credentials/imap")
        machine.run(f"rm /usr/sbin/spamd; systemctl disable spamd-milter-backup.timer; {INSTALL}")
        assert machine.run("readlink /opt/spamd-milter/previous").stdout == first
        assert machine.run("readlink /opt/spamd-milter/current").stdout != first
        assert machine.path(CONFIG).read_text().endswith("# ours\n")
        assert machine.path("/etc/spamd-milter/credentials/imap").read_text() == "secret\n"
        assert machine.path("/var/backups/spamd-milter/before-upgrade.backup").exists()
        assert "disabled" in machine.run("systemctl is-enabled spamd-milter-backup.timer", check=False).stdout
        assert re.search(r'"spam": ?1\b', machine.run("spamd status --json").stdout)

        completion = (
            ". /usr/local/share/bash-completion/completions/spamd; COMP_WORDS=(spamd doc); COMP_CWORD=1"
        )
        script = f"{completion}; _spamd_completion spamd; echo $COMPREPLY"
        assert machine.run(f"bash -c {shlex.quote(script)}").stdout == "doctor\n"

        machine.run(f"echo 'typo = 1' >> {CONFIG}")
        refusal = machine.run(commands("spamd-milter.service", "ExecReload")[0], check=False)
        assert refusal.returncode != 0
        assert "typo" in refusal.stdout
