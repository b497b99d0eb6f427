from concurrent.futures import ThreadPoolExecutor

import pytest

from spamd.gateways.milter_client import deliver
from spamd.mail.mailboxes import read_index


@pytest.fixture(scope="module")
def daemon(trained, module_folder):
    with trained(module_folder) as daemon:
        yield daemon


@pytest.mark.parametrize(
    "name", ["spamassassin", "modern-early", "modern-spam", "modern-ham", "mime-samples"]
)
def test_every_message_gets_a_verdict_through_the_milter(daemon, corpus, name):
    paths = [path for _, _, path in read_index(corpus(name))]
    with ThreadPoolExecutor(4) as pool:
        outcomes = pool.map(lambda path: deliver(daemon.milter, path.read_bytes()), paths)
    statuses = [outcome.headers.get("X-Spam-Status", "") for outcome in outcomes]
    scored = ("verdict=spam", "verdict=unsure", "verdict=ham")
    assert [
        path for path, text in zip(paths, statuses, strict=True) if not any(s in text for s in scored)
    ] == []
    assert len(paths) > 100
    assert daemon.events("failure") == []
