from pathlib import Path

import pytest

from spamd.config.loading import Origin
from spamd.config.section import Address
from spamd.errors import SpamdError
from tests.servers.daemon import run_cli


@pytest.fixture
def load(tmp_path):
    def load_text(text, **options):
        (tmp_path / "spamd.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Origin(tmp_path / "spamd.toml", options).load()

    return load_text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[thresholds]\nspamm = 0.9", ["`thresholds.spamm`", "did you mean `spam`"]),
        ("[treshold]\nspam = 0.9", ["`treshold`", "did you mean `thresholds`"]),
        ("[model]\ncolour = 1", ["`model.colour`", "use one of: kind"]),
        ('[model]\nkind = "bayes"', ["`model.kind`", "blend, chi2"]),
        ("[thresholds]\nspam = 5", ["`thresholds.spam`", "<= 1"]),
        ("[thresholds]\nreject = 0.1", ["`reject` must be at least `spam`"]),
        ('[daemon]\nlog_level = "loud"', ["`daemon.log_level`", "warning"]),
        ('[listen]\nmilter = "8894"', ["`listen.milter`", "inet:HOST:PORT"]),
        ("[listen]\nmilter = 8894", ["`listen.milter`", "in quotes"]),
        ('[listen]\nsmtp = "inet:10024"', ["next hop"]),
        ('[exempt]\nnetworks = ["lan"]', ["`exempt.networks[0]`", "'lan'"]),
        ('[dns]\nenabled = false\n[exempt]\nsenders = ["example.com"]', ["`site.authserv_ids`"]),
        ('[[imap.accounts]]\nhost = "h"\nuser = "u"\nprot = 1', ["`imap.accounts[0].prot`", "`port`"]),
        ('[exempt]\nsenders = ["a@example.com, b@example.com"]', ["`exempt.senders[0]`", "not one address"]),
        ('[exempt]\nsenders = ["*.example.com"]', ["`exempt.senders[0]`", "not one address or one domain"]),
        ('[site]\nprotected_names = ["Ann Lee, Bob Ray"]', ["`site.protected_names[0]`", "not one name"]),
        ('[site]\nprotected_names = ["Ann Lee <ann@example.org>"]', ["with no address"]),
        ('[site]\ntraps = ["example.org"]', ["`site.traps[0]`", "not an address"]),
        ('[site]\ndomains = "example.org"', ["`site.domains`", 'square brackets: ["..."]']),
        ("[model]\nkind = blend", ["not valid TOML", "line 2"]),
        ("[model]".encode("utf-16"), ["not UTF-8"]),
    ],
)
def test_a_mistake_is_named_with_its_fix(load, text, words):
    with pytest.raises(SpamdError) as refusal:
        load(text)
    assert all(word in str(refusal.value) for word in words), refusal.value


def test_a_file_saved_on_windows_reads_like_a_clean_one(load):
    assert load(b"\xef\xbb\xbf[thresholds]\r\nspam = 0.95\r\n") == load("[thresholds]\nspam = 0.95")


@pytest.mark.parametrize(
    ("setting", "typed", "clean"),
    [
        ("site.domains", " @Bücher.Example. ", "xn--bcher-kva.example"),
        ("site.domains", "straße.example", "xn--strae-oqa.example"),
        ("site.traps", "<Gone@Bücher.example> ", "gone@xn--bcher-kva.example"),
        ("exempt.senders", "Ann Lee <Ann@bücher.example>", "ann@xn--bcher-kva.example"),
        ("exempt.senders", "*@Example.com", "example.com"),
        ("exempt.recipients", "mailto:Abuse@example.org", "abuse@example.org"),
    ],
)
def test_an_address_or_a_domain_may_be_written_as_it_is_pasted(load, setting, typed, clean):
    assert load(f'{setting} = ["{typed}"]') == load(f'{setting} = ["{clean}"]')


def test_spaces_round_a_network_or_a_socket_are_ignored(load):
    settings = load('site.relays = [" 192.0.2.0/24 ", "[2001:db8::1]"]\nlisten.web = " inet:8895 "')
    assert [relay.holds("2001:db8::1") for relay in settings.site.relays] == [False, True]
    assert (settings.site.relays[0].holds("192.0.2.7"), settings.listen.web) == (True, "inet:8895")


def test_the_command_line_beats_the_environment_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("SPAMD_THRESHOLDS__SPAM", "0.97")
    monkeypatch.setenv("SPAMD_DAEMON__WORKERS", "3")
    monkeypatch.setenv("SPAMD_EXEMPT__RECIPIENTS", '["a@example.org", "example.net"]')
    settings = load("[thresholds]\nspam = 0.95\nunsure = 0.4", **{"daemon.workers": 5})
    assert (settings.thresholds.spam, settings.thresholds.unsure, settings.daemon.workers) == (0.97, 0.4, 5)
    assert settings.exempt.recipients == ("a@example.org", "example.net")


def test_paths_are_relative_to_the_file(load, tmp_path):
    assert load('data = "state"').data == tmp_path / "state"
    assert load('data = "/srv/state"').data == Path("/srv/state")


def test_by_default_everything_listens_on_loopback(load):
    addresses = load("").listen.addresses()
    assert {name: address.host for name, address in addresses.items()} == {
        "milter": "127.0.0.1",
        "metrics": "127.0.0.1",
    }
    assert list(load('[listen]\nspamc = "inet:7830"').listen.addresses()) == ["spamc"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("inet:25", (None, "127.0.0.1", 25)),
        ("inet:mx.example.org:25", (None, "mx.example.org", 25)),
        ("inet:[::1]:25", (None, "::1", 25)),
        ("unix:/run/a b", ("/run/a b", "127.0.0.1", 0)),
    ],
)
def test_addresses(text, parts):
    address = Address(text)
    assert (address.path, address.host, address.port) == parts


def test_a_bad_config_stops_the_start_without_a_traceback(tmp_path):
    (tmp_path / "bad.toml").write_text("[thresholds]\nspamm = 1")
    done = run_cli("--config", tmp_path / "bad.toml", "--data", tmp_path / "data", "serve", check=False)
    assert done.returncode == 1
    assert done.stderr == "Error: unknown setting `thresholds.spamm`: did you mean `spam`?\n"
    assert not (tmp_path / "data").exists()
