import codecs
import gzip

import pytest

from spamd.errors import SpamdError
from spamd.web import work
from tests import samples

MESSAGE = samples.ham()
IN_MBOX = b"From sender@example.net Mon Nov  2 10:00:00 2026\n" + MESSAGE.replace(b"\r", b"") + b"\n"


@pytest.mark.parametrize("saved", [codecs.BOM_UTF8 + MESSAGE, gzip.compress(MESSAGE), IN_MBOX], ids=range(3))
def test_an_upload_is_read_however_it_was_saved(sqlite_ledger, saved):
    database = sqlite_ledger.database
    assert work.explain(database, None, saved) == work.explain(database, None, MESSAGE)


@pytest.mark.parametrize(
    ("upload", "cause"),
    [(IN_MBOX * 2, "more than one"), (b"%PDF-1.7\n\0", "PDF"), (b"Just some words", "its header")],
)
def test_what_is_not_one_message_is_refused_with_the_cause(sqlite_ledger, upload, cause):
    with pytest.raises(SpamdError, match=cause):
        work.explain(sqlite_ledger.database, None, upload)
