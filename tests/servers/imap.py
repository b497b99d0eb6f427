"""What the real Dovecot and the real Cyrus of the tests have in common."""

import json
import os
import smtplib
import socket

from imapclient import IMAPClient

from tests.servers.process import free_port, wait_until

PASSWORD = "user-pass-7c1f"
MASTER, MASTER_PASSWORD = "spamd-milter", "master-pass-9e2b"


class ImapServer:
    """Subclasses give `start`."""

    client_class = IMAPClient
    #: What comes before the name of a public folder.
    public_prefix = "Public/"

    def __init__(self, home):
        self.home, self.port, self.lmtp_port = home, free_port(), free_port()
        self.password_file, self.master_password_file = home / "user.pw", home / "master.pw"
        self._process = None
        home.mkdir(parents=True)
        self.password_file.write_text(PASSWORD + "\n")
        self.master_password_file.write_text(MASTER_PASSWORD + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _answers(self):
        assert self._process.poll() is None, f"the server stopped:\n{self.log()}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.lmtp_port)) == 0

    def stop(self):
        """Kill it and every session at once, as a crash does. `start` brings it back with its mail."""
        if self._process:
            os.killpg(self._process.pid, 9)
            self._process.wait()
            self._process = None
            (self.home / "run" / "master.pid").unlink(missing_ok=True)
            wait_until(self._is_gone, "the ports to close")

    def _is_gone(self):
        with socket.socket() as imap, socket.socket() as lmtp:
            return imap.connect_ex(("127.0.0.1", self.port)) and lmtp.connect_ex(
                ("127.0.0.1", self.lmtp_port)
            )

    def log(self):
        path = self.home / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def table(self, user=None, **more):
        """Return the settings of one user's account, or with no user those of the master login."""
        login = {"user": user, "password_file": str(self.password_file)}
        master = {"master_user": MASTER, "password_file": str(self.master_password_file)}
        table = {"host": "127.0.0.1", "port": self.port, "tls": "none"} | (login if user else master) | more
        return {key: value for key, value in table.items() if value is not None}

    def account(self, user=None, **more):
        """Return `table` as TOML."""
        lines = [
            f"{key} = {json.dumps(value, default=str)}" for key, value in self.table(user, **more).items()
        ]
        return "\n".join(["[[imap.accounts]]", *lines, ""])

    def deliver(self, user, raw, sender="sender@example.net", domain="example.org"):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, "client.example.org", timeout=60) as lmtp:
            lmtp.sendmail(sender, [f"{user}@{domain}"], raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))

    def client(self, user, kind=None):
        """Return the user's own mail client, logged in."""
        client = (kind or self.client_class)("127.0.0.1", self.port, ssl=False, timeout=60)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        return client

    def messages(self, user, folder="INBOX"):
        with self.client(user) as client:
            client.select_folder(folder, readonly=True)
            found = client.fetch(client.search(), ["BODY.PEEK[]"])
            return [found[uid][b"BODY[]"] for uid in sorted(found)]

    def back_up(self, user):
        """Return each folder's messages, with their flags and dates."""
        backup = {}
        with self.client(user, IMAPClient) as client:
            own = client.namespace().personal[0][0] if client.has_capability("NAMESPACE") else ""
            for _, _, name in client.list_folders():
                if name == "INBOX" or (name.startswith(own) and not name.startswith("Public")):
                    client.select_folder(name, readonly=True)
                    found = client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS", "INTERNALDATE"])
                    backup[name] = [found[uid] for uid in sorted(found)]
        return backup

    def put_back(self, user, backup, *, wipe=False):
        """Upload a backup, as imapsync does."""
        with self.client(user, IMAPClient) as client:
            for name, messages in backup.items():
                if not client.folder_exists(name):
                    client.create_folder(name)
                if wipe:
                    client.select_folder(name)
                    client.delete_messages(client.search())
                    client.close_folder()
                for one in messages:
                    flags = [flag for flag in one[b"FLAGS"] if flag != rb"\Recent"]
                    client.append(name, one[b"BODY[]"], flags, one[b"INTERNALDATE"])

    def move(self, user, source, target, criteria="ALL"):
        """Move the messages that match IMAP search criteria, of which there must be some."""
        with self.client(user) as client:
            client.select_folder(source)
            uids = client.search(criteria)
            assert uids, f"nothing in {source} matches {criteria}"
            client.move(uids, target)
