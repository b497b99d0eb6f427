import stat

import pytest

from spamd.config import Settings
from spamd.config.web import Web
from spamd.web.logins import TRIES, TRIES_OF_ALL, WINDOW_SECONDS, Logins
from spamd.web.password import FILE_NAME, matches, stored_hash
from tests.servers.daemon import run_cli


@pytest.fixture
def clock():
    return [0.0]


@pytest.fixture
def logins(clock):
    return Logins(lambda: clock[0])


def test_a_login_ends_when_it_is_left_alone(logins, clock):
    token = logins.begin("client", "hash")
    clock[0] += 59 * 60
    assert logins.find(token, "hash", Web())
    clock[0] += 61 * 60
    assert not logins.find(token, "hash", Web())


def test_a_login_ends_at_last_even_in_use(logins, clock):
    token = logins.begin("client", "hash")
    while logins.find(token, "hash", Web()) and clock[0] < 86_400:
        clock[0] += 600
    assert clock[0] == 12 * 3600 + 600


def test_one_addresss_guesses_stop_only_that_address_and_only_for_a_while(logins, clock):
    assert [logins.attempt("guesser") for _ in range(TRIES + 1)] == [0] * TRIES + [WINDOW_SECONDS]
    assert not logins.attempt("postmaster")
    clock[0] += WINDOW_SECONDS
    assert not logins.attempt("guesser")


def test_guesses_from_many_addresses_are_limited_but_do_not_lock_the_postmaster_out(logins):
    logins.begin("postmaster", "hash")
    assert sum(not logins.attempt(f"guesser {number}") for number in range(500)) == TRIES_OF_ALL
    assert not logins.attempt("postmaster")


def test_the_command_keeps_only_a_private_hash_of_a_password_as_a_file_holds_it(tmp_path):
    run_cli("--data", tmp_path, "web-password", "--stdin", stdin="\ufeffpässword 1\r\n".encode())
    hashed = stored_hash(Settings(data=tmp_path))
    assert hashed.startswith("scrypt:")
    assert matches(hashed, "pässword 1")
    assert stat.S_IMODE((tmp_path / FILE_NAME).stat().st_mode) == 0o600
    refused = run_cli("--data", tmp_path, "web-password", "--stdin", stdin=b"short\n", check=False)
    assert (refused.returncode, stored_hash(Settings(data=tmp_path))) == (1, hashed)
    assert "8 to" in refused.stderr
