"""A message is the same to the model at the milter as in the mailbox, or it would learn the way there."""

import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import asdict

from spamd.mail.features import features
from spamd.mail.mailboxes import read_index
from spamd.mail.parse import parse
from tests.servers.dovecot import Dovecot
from tests.servers.postfix import Postfix
from tests.servers.process import free_port, wait_until

CORPORA = {"spamassassin": 300, "modern-early": 100, "modern-spam": 40, "modern-ham": 40, "mime-samples": 152}


@pytest.fixture
def recorder(folder):
    address = f"inet:127.0.0.1:{free_port()}"
    command = [sys.executable, Path(__file__).with_name("recorder.py"), address, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield address
        process.kill()


def as_the_model_sees(raw):
    return [np.asarray(part).tolist() for part in features(parse(raw))]


def differences(*messages):
    """Return the parts of the parsed mail that differ."""
    one, other = ({**asdict(mail), "fields": None, **mail.fields} for mail in map(parse, messages))
    return {key: (one.get(key), other.get(key)) for key in one | other if one.get(key) != other.get(key)}


def test_features_survive_postfix_and_dovecot(folder, recorder, corpus):
    paths = [
        path
        for name, count in CORPORA.items()
        for _, _, path in random.Random(0).sample(read_index(corpus(name)), count)
    ]
    with (
        Dovecot(folder) as dovecot,
        Postfix(folder, recorder, f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}") as postfix,
    ):
        postfix.send(*(path.read_bytes() for path in paths))
        wait_until(lambda: not postfix.queued(), "delivery")
        stored = dovecot.messages("alice", "INBOX")
    assert re.findall(r"warning: .*", postfix.log) == []
    assert len(stored) == len(paths)
    changed = []
    for fetched in stored:
        queue_id = re.search(rb"by mx.example.org \(Postfix\) with ESMTP id (\w+)", fetched)[1]
        at_milter = (folder / queue_id.decode()).read_bytes()
        assert fetched != at_milter
        if as_the_model_sees(fetched) != as_the_model_sees(at_milter):
            changed.append(differences(fetched, at_milter))
    assert not changed, "\n".join(map(str, changed))
