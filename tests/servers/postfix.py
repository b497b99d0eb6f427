"""A real Postfix, chrooted as on Debian, that loads the files in deploy/postfix.

    with Postfix(folder, milter="inet:127.0.0.1:1234") as postfix:
        delivered = postfix.relay(raw)

`milter` is an address of the daemon's, or None for no filter; one that lies in `chroot_socket`
is reached through the chroot. `transport`, such as "lmtp:inet:127.0.0.1:24", takes the mail in
place of the Maildir. `main` and `master` are more lines for main.cf and master.cf, and `smtpd`
is more options for the SMTP server.
"""

import os
import pwd
import shutil
import time

from tests.servers.mta import HOST, Mta, shipped

MAIN = """\
compatibility_level = 3.6
myhostname = {host}
mydestination =
mynetworks =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mail_owner = daemon
setgid_group = mail
queue_directory = {folder}/spool
data_directory = {folder}/data
meta_directory = {folder}
command_directory = {root}/usr/sbin
daemon_directory = {root}/usr/lib/postfix/sbin
shlib_directory = {root}/usr/lib/postfix
import_environment = MAIL_CONFIG LD_LIBRARY_PATH LANG=C
export_environment = MAIL_CONFIG LD_LIBRARY_PATH
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
alias_maps =
default_transport = error:there is no route out
relay_transport = error:there is no route out
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_client_connection_count_limit = 0
smtpd_relay_restrictions = reject_unauth_destination
local_header_rewrite_clients =
in_flow_delay = 0
message_size_limit = 50000000
virtual_mailbox_limit = 0
virtual_mailbox_domains = example.org
virtual_mailbox_base = {folder}
virtual_mailbox_maps = static:mail/
virtual_uid_maps = static:{nobody.pw_uid}
virtual_gid_maps = static:{nobody.pw_gid}
virtual_transport = {transport}
smtpd_sasl_auth_enable = yes
smtpd_sasl_local_domain = {host}
cyrus_sasl_config_path = {folder}/sasl
"""
MASTER = """\
127.0.0.1:{port} inet n - y - - smtpd {smtpd}
pickup   unix       n - y 60  1 pickup
cleanup  unix       n - y -   0 cleanup
qmgr     unix       n - n 300 1 qmgr
rewrite  unix       - - y -   - trivial-rewrite
bounce   unix       - - y -   0 bounce
defer    unix       - - y -   0 bounce
trace    unix       - - y -   0 bounce
flush    unix       n - y -   0 flush
showq    unix       n - y -   - showq
proxymap unix       - - n -   - proxymap
error    unix       - - y -   - error
retry    unix       - - y -   - error
discard  unix       - - y -   - discard
virtual  unix       - n n -   - virtual
smtp     unix       - - n -   - smtp
lmtp     unix       - - n -   - lmtp
anvil    unix       - - y -   1 anvil
scache   unix       - - y -   1 scache
postlog  unix-dgram n - n -   1 postlogd
"""
SASL = "pwcheck_method: auxprop\nauxprop_plugin: sasldb\nmech_list: PLAIN\nsasldb_path: /sasldb\n"
QUEUES = ("maildrop", "incoming", "active", "deferred", "hold")
OTHER_FOLDERS = ("bounce", "corrupt", "defer", "flush", "pid", "private", "public", "saved", "trace")


class Postfix(Mta):
    def __init__(self, folder, milter=None, transport="virtual", main="", master="", smtpd=""):
        super().__init__(folder)
        self.milter, self.transport = milter, transport
        self.main, self.master, self.smtpd = main, master, smtpd
        self.spool = self.folder / "spool"
        self.environment["MAIL_CONFIG"] = str(self.folder)
        self.environment["LD_LIBRARY_PATH"] = str(self.root / "usr/lib/postfix")
        self.environment["PATH"] = f"{self.root}/usr/sbin:{self.environment['PATH']}"
        self.chroot_socket = f"unix:{self.spool}/spamd-milter/milter.sock"
        (self.spool / "spamd-milter").mkdir(parents=True)
        shutil.chown(self.spool / "spamd-milter", group="daemon")
        (self.spool / "spamd-milter").chmod(0o2750)

    def configure(self):
        nobody = pwd.getpwnam("nobody")
        for path in [self.folder / "data", *(self.spool / name for name in QUEUES + OTHER_FOLDERS)]:
            path.mkdir()
            shutil.chown(path, "daemon", "mail")
        self.mailbox.mkdir()
        os.chown(self.mailbox, nobody.pw_uid, nobody.pw_gid)
        (self.folder / "sasl").mkdir()
        (self.folder / "sasl/smtpd.conf").write_text(SASL)
        self.add_login(self.spool / "sasldb")
        shutil.chown(self.spool / "sasldb", "daemon")
        main = MAIN.format(host=HOST, nobody=nobody, **vars(self))
        self.write("main.cf", f"{main}{self._milter_lines()}{self.main}\n")
        self.write("master.cf", f"{MASTER.format(**vars(self))}{self.master}\n")

    def _milter_lines(self):
        if self.milter is None:
            return ""
        if self.milter == self.chroot_socket:
            return shipped("postfix/chroot.cf", {})
        return shipped("postfix/main.cf", {"inet:127.0.0.1:8894": str(self.milter)})

    def write(self, name, text):
        (self.folder / name).write_text(text)
        settled = time.time() - 60  # Postfix waits until a fresh file has stopped changing.
        os.utime(self.folder / name, (settled, settled))

    def command(self):
        return [self.root / "usr/lib/postfix/sbin/master", "-d"]

    def submit_command(self):
        return [self.root / "usr/sbin/sendmail"]

    def queued(self):
        """Return the files of the messages that Postfix still holds."""
        return [name for queue in QUEUES for _, _, names in os.walk(self.spool / queue) for name in names]
