"""A real Sendmail, built with m4 from the files in deploy/sendmail.

`milter` is an address of the daemon's, or None for no filter.
"""

import shutil
import subprocess

from tests.servers.mta import HOST, Mta, shipped
from tests.servers.process import free_port, need

COMMON = """\
define(`_CF_DIR_', `{root}/usr/share/sendmail/cf/')
include(_CF_DIR_`m4/cf.m4')
define(`__OSTYPE__', `')
define(`MAIL_SETTINGS_DIR', `{folder}/')
define(`confDOMAIN_NAME', `{host}')
define(`confSERVICE_SWITCH_FILE', `{folder}/service.switch')
define(`confHOSTS_FILE', `{folder}/hosts')
define(`confDONT_PROBE_INTERFACES', `True')
define(`confDONT_BLAME_SENDMAIL', `TrustStickyBit')
define(`confQUEUE_LA', `1000')
define(`confREFUSE_LA', `1000')
define(`confTO_IDENT', `0')
FEATURE(`nocanonify')
"""
# Every address goes to the one mailer, a script that writes a file, so there is no route out.
SERVER = """\
define(`QUEUE_DIR', `{folder}/queue')
define(`confPID_FILE', `{folder}/pid')
define(`confAUTH_MECHANISMS', `PLAIN')
define(`confDEF_USER_ID', `daemon:daemon')
undefine(`ALIAS_FILE')
undefine(`STATUS_FILE')
FEATURE(`no_default_msa')
FEATURE(`accept_unresolvable_domains')
DAEMON_OPTIONS(`Name=MTA, Family=inet, Addr=127.0.0.1, Port={port}')
{milter_lines}
MAILER(`local')
LOCAL_CONFIG
Cwexample.org
ESASL_CONF_PATH={folder}
LOCAL_RULE_0
R$*\t$#maildir $: $1
MAILER_DEFINITIONS
Mmaildir, P=/bin/sh, F=lsDFMn8, A=sh {folder}/deliver $u
"""
SUBMISSION = """\
define(`MSP_QUEUE_DIR', `{folder}/clientqueue')
define(`confRUN_AS_USER', `daemon')
define(`confTRUSTED_USER', `daemon')
{submit_lines}
FEATURE(`msp', `[127.0.0.1]')
"""
DELIVER = "file=$(/bin/mktemp {mailbox}/XXXXXXXX) && /bin/cat > $file && /bin/mv $file {mailbox}/new/\n"
SASL = "pwcheck_method: auxprop\nauxprop_plugin: sasldb\nsasldb_path: {folder}/sasldb\n"


class Sendmail(Mta):
    def __init__(self, folder, milter=None):
        super().__init__(folder)
        self.milter = milter
        self.program = self.root / "usr/libexec/sendmail/sendmail"

    def configure(self):
        for name in ("queue", "clientqueue", "mail", "mail/new"):
            (self.folder / name).mkdir()
        for name in ("clientqueue", "mail", "mail/new"):
            shutil.chown(self.folder / name, "daemon", "daemon")
        self.add_login(self.folder / "sasldb")
        submission_port = {"8825": str(free_port())}
        self._write("Sendmail.conf", SASL)
        self._write("deliver", DELIVER)
        self._write("service.switch", "hosts files\naliases files\n")
        self._write("hosts", "127.0.0.1 localhost {host}\n")
        self._build("sendmail", SERVER, milter_lines=self._milter_lines(submission_port))
        self._build("submit", SUBMISSION, submit_lines=shipped("sendmail/submit.m4", submission_port))

    def _milter_lines(self, changes):
        if self.milter is None:
            return ""
        kind, _, place = str(self.milter).partition(":")
        address = self.milter if kind == "unix" else f"inet:{place.rpartition(':')[2]}@127.0.0.1"
        return shipped("sendmail/spamd-milter.m4", {"inet:8894@127.0.0.1": str(address), **changes})

    def _write(self, name, template, **more):
        (self.folder / name).write_text(template.format(host=HOST, **vars(self), **more))

    def _build(self, name, template, **more):
        self._write(f"{name}.mc", COMMON + template, **more)
        built = subprocess.check_output([need("m4"), self.folder / f"{name}.mc"])
        (self.folder / f"{name}.cf").write_bytes(built)

    def _run(self, config):
        # Sendmail sleeps for a minute on a machine whose name has no dot in it.
        named = ["/usr/bin/unshare", "--uts", "sh", "-c", f'hostname {HOST} && exec "$@"', "sh"]
        return [*named, self.program, "-C", self.folder / config]

    def command(self):
        return [*self._run("sendmail.cf"), "-bD", "-odi"]

    def submit_command(self):
        return self._run("submit.cf")

    def queued(self):
        """Return the files of the messages that Sendmail still holds."""
        return list(self.folder.glob("*queue/qf*"))
