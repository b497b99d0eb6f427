"""Real Dovecot 2.3 or 2.4 on loopback, running the files in deploy/dovecot: IMAP, LMTP and the Sieve rule.

with Dovecot(folder, users=["alice", "bob"]) as dovecot:
    dovecot.deliver("alice", raw)        # or have an MTA speak LMTP to dovecot.lmtp_port
    dovecot.messages("alice", "Junk")    # the raw messages
    dovecot.move("alice", "INBOX", "Junk")
    dovecot.account("alice")             # an [[imap.accounts]] table for the filter's config
"""

import functools
import grp
import os
import pwd
import subprocess
import time
from pathlib import Path

from tests.servers.imap import MASTER, MASTER_PASSWORD, PASSWORD, ImapServer
from tests.servers.process import free_port, need, wait_until

SHIPPED = Path(__file__).resolve().parents[2] / "deploy" / "dovecot"

_CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap lmtp {pop3}
postmaster_address = postmaster@example.org
default_internal_user = {internal}
default_internal_group = {internal_group}
default_login_user = {login}
first_valid_uid = 1
first_valid_gid = 1
mail_uid = {uid}
mail_gid = {gid}
mail_fsync = never
mail_max_userip_connections = 50
ssl = no
auth_failure_delay = 0
namespace inbox {{
  inbox = yes
  separator = {separator}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
"""
_DIALECTS = {
    "2.3": """
mail_location = {storage}:~/mail
mail_home = {home}/users/%n
disable_plaintext_auth = no
auth_username_format = %Ln
passdb {{
  driver = passwd-file
  args = {home}/passwd
}}
userdb {{
  driver = passwd-file
  args = {home}/passwd
}}
service imap-login {{
  service_count = 0
}}
""",
    "2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = {storage}
mail_path = ~/mail
mail_home = {home}/users/%{{user}}
auth_allow_cleartext = yes
sieve_script personal {{
  path = ~/sieve
  active_path = ~/.dovecot.sieve
}}
auth_username_format = %{{user | username | lower}}
passdb passwd-file {{
  passwd_file_path = {home}/passwd
}}
userdb passwd-file {{
  passwd_file_path = {home}/passwd
}}
service imap-login {{
  restart_request_count = unlimited
  client_limit = 1000
}}
""",
}
POP3 = """
service pop3-login {{
  chroot =
  inet_listener pop3 {{
    port = {}
  }}
  inet_listener pop3s {{
    port = 0
  }}
}}
"""
_TLS = {
    "2.3": "ssl = yes\nssl_cert = <{}\nssl_key = <{}",
    "2.4": "ssl = yes\nssl_server_cert_file = {}\nssl_server_key_file = {}",
}


@functools.cache
def version():
    """Return "2.3" or "2.4", whose configs differ."""
    return subprocess.check_output([need("dovecot"), "--version"], text=True)[:3]


class Dovecot(ImapServer):
    """`rule=False` is a site with no Sieve rule. `extra` is added to the end of dovecot.conf.

    Mail for alice@ANY.DOMAIN goes to alice. With `tls`, `port` offers STARTTLS, `tls_port` is implicit
    TLS, and `ca_file` vouches for the name localhost.
    """

    def __init__(
        self,
        folder,
        users=("alice",),
        *,
        rule=True,
        tls=False,
        separator="/",
        storage="maildir",
        pop3=False,
        extra="",
    ):
        super().__init__(Path(folder) / "dovecot")
        self.tls_port, self.pop3_port = free_port() if tls else 0, free_port() if pop3 else 0
        self.config, self.ca_file = self.home / "dovecot.conf", self.home / "cert.pem"
        self._program = need("dovecot")
        self._owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        (self.home / "users").mkdir(parents=True)
        os.chown(self.home / "users", self._owner.pw_uid, self._owner.pw_gid)
        (self.home / "spamd-milter.passwd").write_text(f"{MASTER}:{{PLAIN}}{MASTER_PASSWORD}\n")
        (self.home / "passwd").touch()
        self.add_users(*users)
        parts = [self._base(separator, storage), self._shipped(), self._tls() if tls else "", extra]
        parts += [POP3.format(self.pop3_port)] * pop3
        self.config.write_text("\n".join(parts) + "\n")
        self._install_rule((SHIPPED / "spam-to-junk.sieve").read_text() if rule else "keep;\n")

    def _base(self, separator, storage):
        root, me = os.getuid() == 0, self._owner
        return (_DIALECTS[version()] + _CONFIG).format(
            **vars(self),
            separator=separator,
            storage=storage,
            pop3="pop3" if self.pop3_port else "",
            uid=me.pw_uid,
            gid=me.pw_gid,
            internal="dovecot" if root else me.pw_name,
            internal_group="dovecot" if root else grp.getgrgid(me.pw_gid).gr_name,
            login="dovenull" if root else me.pw_name,
        )

    def _shipped(self):
        files = sorted((SHIPPED / version()).glob("*.conf"))
        return "\n".join(file.read_text() for file in files).replace("/etc/dovecot", str(self.home))

    def _install_rule(self, text):
        script = self.home / "spam-to-junk.sieve"
        script.write_text(text)
        subprocess.run([need("sievec"), "-c", self.config, script], check=True)

    def _tls(self):
        key = self.home / "key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
        names = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", self.ca_file]
        subprocess.run([need("openssl"), *request.split(), *names], check=True, capture_output=True)
        return _TLS[version()].format(self.ca_file, key)

    def start(self):
        self._process = subprocess.Popen([self._program, "-F", "-c", self.config], start_new_session=True)
        wait_until(self._answers, "Dovecot to start")

    def set_own_rule(self, user, script):
        (self.maildir(user).parent / ".dovecot.sieve").write_text(f'require "fileinto";\n{script}')

    def maildir(self, user, folder="INBOX"):
        home = self.home / "users" / user / "mail"
        return home if folder == "INBOX" else home / f".{folder}"

    def fill(self, user, folder, messages, flags, when):
        """Write many messages straight into the Maildir."""
        with self.client(user) as client:
            client.select_folder(folder)
        for number, raw in enumerate(messages):
            file = self.maildir(user, folder) / "cur" / f"{int(when)}.M{time.time_ns()}.test:2,{flags}"
            file.write_bytes(raw)
            os.utime(file, (when + number / 10, when + number / 10))

    def renumber(self, user, folders):
        """Give folders a new UIDVALIDITY and new UIDs, as the loss of the indexes does."""
        for folder in folders:
            for file in self.maildir(user, folder).glob("dovecot[.-]*"):
                if "uidvalidity" not in file.name and "keywords" not in file.name:
                    file.unlink()
        for file in self.maildir(user).glob("dovecot.list.index*"):
            file.unlink()

    def add_users(self, *users, password=PASSWORD):
        """A running Dovecot takes up to a second to notice."""
        with (self.home / "passwd").open("a", encoding="utf-8") as file:
            file.writelines(f"{user}:{{PLAIN}}{password}::::::\n" for user in users)
