import pytest

from spamd.web.password import matches, stored_hash
from tests.store.lessons import cli

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_a_password_saved_on_windows_is_the_one_that_was_typed(settings):
    cli(settings, "web-password", "--stdin", stdin="grüne Wiese \r\n".encode("utf-8-sig"))
    assert matches(stored_hash(settings), "grüne Wiese")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_sets_no_password_that_nobody_can_type(settings, encoding):
    typed = "grüne Wiese\n" if encoding == "cp1252" else "green meadow\n"
    assert "UTF-8" in cli(settings, "web-password", "--stdin", stdin=typed.encode(encoding), status=1)
    assert not stored_hash(settings)
