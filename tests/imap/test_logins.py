"""Settings, secrets, lists of users and TLS, as `doctor`'s probe meets them."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from spamd.config.loading import Origin
from spamd.errors import SpamdError
from spamd.imap.accounts import accounts_of
from spamd.imap.probe import probe
from tests.servers.dovecot import PASSWORD, Dovecot, version
from tests.servers.process import free_port

TOKEN = "token-5d1a"
OAUTH2 = {
    "2.3": "passdb {{\n driver = oauth2\n mechanisms = xoauth2\n args = {file}\n}}",
    "2.4": "oauth2 {{\n introspection_mode = get\n introspection_url = {url}\n}}",
}


def load(folder, table):
    lines = [f"{key} = {json.dumps(value, default=str)}" for key, value in table.items() if value is not None]
    (folder / "spamd.toml").write_text("\n".join(["[imap]\ntimeout = 20\n[[imap.accounts]]", *lines]))
    return Origin(folder / "spamd.toml").load()


def error_of(folder, table):
    (finding,) = probe(load(folder, table))
    return finding.error


@pytest.mark.parametrize("form", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n", "\n{} \n \n"])
def test_the_minimal_config_works_however_the_password_file_was_saved(dovecot, tmp_path, form):
    (tmp_path / "alice.pw").write_text(form.format(PASSWORD), "utf-8", newline="")
    (finding,) = probe(load(tmp_path, dovecot.table("user0", password_file="alice.pw")))
    assert (finding.error, finding.warnings, finding.folders["junk"]) == (None, [], ["Junk"])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "cannot read"),
        (b"\n", "0 lines"),
        (b"a-secret\nb\n", "2 lines"),
        ("a".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_password_file_is_named_and_not_quoted(dovecot, tmp_path, contents, cause):
    if contents:
        (tmp_path / "pw").write_bytes(contents)
    error = error_of(tmp_path, dovecot.table("user0", password_file="pw"))
    assert cause in error
    assert "`password_file`" in error
    assert "a-secret" not in error


def test_a_systemd_credential_holds_the_password(dovecot, tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(dovecot.home))
    assert not error_of(tmp_path, dovecot.table("user0", password_file=None, password_credential="user.pw"))


def test_lists_of_users_are_read_as_people_write_them(dovecot, tmp_path):
    text = "\ufeff# staff\r\nuser1\r\n\r\n  User2  # on leave\r\nUSER1\r\nuser3:{PLAIN}secret::::\r\n"
    (tmp_path / "users").write_text(text, "utf-8", newline="")
    for source in ({"users_file": "users"}, {"users_command": f"cat '{tmp_path}/users'"}):
        findings = probe(load(tmp_path, dovecot.table(**source)))
        assert [(found.name, found.error) for found in findings] == [(f"user{n}", None) for n in (1, 2, 3)]


def test_an_empty_list_of_users_is_a_failure(dovecot, tmp_path):
    assert "is empty" in error_of(tmp_path, dovecot.table(users_command="true"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [("sh -c 'echo a-secret; echo a-secret >&2; exit 3'", "status 3"), ("no-such-program", "cannot run")],
)
def test_a_command_that_fails_is_named_and_not_quoted(dovecot, tmp_path, command, cause):
    (table,) = load(tmp_path, dovecot.table(users_command=command)).imap.accounts
    with pytest.raises(SpamdError, match=cause) as raised:
        accounts_of(table)
    assert "a-secret" not in str(raised.value)


@pytest.mark.parametrize("tls", ["implicit", "starttls"])
def test_tls_is_verified_unless_the_ca_file_vouches_for_that_name(dovecot, tmp_path, tls):
    port = dovecot.tls_port if tls == "implicit" else dovecot.port
    table = dovecot.table("user0", host="localhost", port=port, tls=None if tls == "implicit" else tls)
    assert "certificate is not trusted" in error_of(tmp_path, table)
    assert not error_of(tmp_path, table | {"ca_file": dovecot.ca_file})
    assert "mismatch" in error_of(tmp_path, table | {"ca_file": dovecot.ca_file, "host": "127.0.0.1"})
    assert "`ca_file`" in error_of(tmp_path, table | {"ca_file": "absent.pem"})


def test_no_password_goes_to_a_server_that_offers_no_tls(bare_dovecot, tmp_path):
    assert "STARTTLS" in error_of(tmp_path, bare_dovecot.table("user0", tls="starttls"))
    assert "TLS failed" in error_of(tmp_path, bare_dovecot.table("user0", tls="implicit"))


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ({"host": "mail.example.org"}, "unencrypted"),
        ({"user": None}, "exactly one of `user`"),
        ({"token_command": "true"}, "exactly one of `password_file`"),
        ({"user": None, "users_file": "users"}, "needs `master_user`"),
    ],
)
def test_a_table_that_is_unsafe_or_unclear_stops_the_start(dovecot, tmp_path, change, fix):
    with pytest.raises(SpamdError, match=fix):
        load(tmp_path, dovecot.table("user0") | change)


def test_the_probe_warns_of_a_folder_that_the_config_names_in_vain(dovecot, tmp_path):
    (finding,) = probe(load(tmp_path, dovecot.table("user0", trash=["Mull"])))
    assert ["'Mull'" in warning for warning in finding.warnings] == [True]


@contextmanager
def token_issuer():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            good = self.path.endswith(f"{TOKEN}-alice")
            body = b'{"email": "alice"}' if good else b"{}"
            self.send_response(200 if good else 401)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", free_port()), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/?token="
        finally:
            server.shutdown()


def test_xoauth2_and_passwords_that_are_not_ascii(folder):
    with token_issuer() as url:
        (folder / "oauth2").write_text(f"tokeninfo_url = {url}\n")
        oauth2 = OAUTH2[version()].format(file=folder / "oauth2", url=url)
        dovecot = Dovecot(folder, extra=f"auth_mechanisms = plain xoauth2\n{oauth2}")
        dovecot.add_users("bob", password='pä"ss wört')
        with dovecot:
            table = dovecot.table("alice", password_file=None)
            assert not error_of(folder, table | {"token_command": f"echo {TOKEN}-{{user}}"})
            assert "login refused" in error_of(folder, table | {"token_command": "echo expired"})
            dovecot.password_file.write_text('pä"ss wört\n', "utf-8")
            assert not error_of(folder, dovecot.table("bob"))


def test_a_server_that_echoes_the_password_does_not_get_it_into_the_error(dovecot, tmp_path):
    def echo(listener):
        with listener.accept()[0] as peer, peer.makefile("rwb", 0) as lines:
            lines.write(b"* OK hello\r\n")
            for line in lines:
                tag, command = line.split()[:2]
                good = b"* CAPABILITY IMAP4rev1\r\n%b OK done\r\n" % tag
                lines.write(good if command == b"CAPABILITY" else b"%b NO what is %b" % (tag, line))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=echo, args=[listener], daemon=True).start()
        error = error_of(tmp_path, dovecot.table("user0", port=listener.getsockname()[1]))
    assert "what is" in error
    assert PASSWORD not in error
