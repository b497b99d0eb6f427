"""A real Exim that loads the files in deploy/exim, and delivers to one Maildir.

`spamc` is the Address of the daemon's spamc gateway. `tmo` replaces the shipped time-out.
"""

import os

from tests.servers.mta import HOST, LOGIN, Mta, shipped

USER = 1
CONFIG = """\
primary_hostname = {host}
deliver_drop_privilege = true
exim_path = {root}/usr/sbin/exim4
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
pid_file_path = {folder}/spool/pid
local_interfaces = 127.0.0.1.{port}
keep_environment = LD_PRELOAD : ^NSS_WRAPPER_
tls_advertise_hosts =
chunking_advertise_hosts =
host_lookup =
acl_smtp_rcpt = check_rcpt
acl_smtp_data = check_data
{main}

begin acl
check_rcpt:
  accept domains = example.org
check_data:
{acl}
  accept

begin routers
everyone:
  driver = accept
  domains = example.org
  transport = maildir

begin transports
maildir:
  driver = appendfile
  directory = {folder}/mail
  maildir_format

begin retry
* * F,1h,1s

begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_condition = ${{if eq{{$auth2:$auth3}}{{{login}}}}}
  server_set_id = $auth2
"""


class Exim(Mta):
    def __init__(self, folder, spamc, tmo="15s"):
        super().__init__(folder)
        place = spamc.path or f"{spamc.host} {spamc.port}"
        self.main = shipped("exim/main.conf", {"127.0.0.1 7830": place, "15s": tmo})
        self.config = self.folder / "exim.conf"
        self.spool = self.folder / "spool"

    def configure(self):
        for path in (self.spool, self.mailbox):
            path.mkdir()
            os.chown(path, USER, USER)
        # Debian's build looks up its own user before it reads any config.
        (self.folder / "passwd").write_text(
            f"root:x:0:0::/:/bin/sh\nDebian-exim:x:{USER}:{USER}::/:/bin/sh\n"
        )
        (self.folder / "group").write_text(f"root:x:0:\nDebian-exim:x:{USER}:\n")
        self.environment |= {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.folder / "group"),
        }
        acl = shipped("exim/acl.conf", {})
        self.config.write_text(CONFIG.format(host=HOST, login=":".join(LOGIN), acl=acl, **vars(self)))

    def submit_command(self):
        return [self.root / "usr/sbin/exim4", "-C", self.config]

    def command(self):
        return [*self.submit_command(), "-bdf"]

    @property
    def log(self):
        files = [self.log_file, *self.spool.glob("*log")]
        return "".join(file.read_text(errors="replace") for file in files if file.is_file())

    def queued(self):
        return [
            name for _, _, names in os.walk(self.spool / "input") for name in names if name.endswith("-H")
        ]
