"""Get this phish out of 40 inboxes: through real Postfix and Dovecot, with the commands of a postmaster."""

import json

from spamd.config import Settings
from spamd.mail.headers import our_verdict
from spamd.mail.identity import digest
from spamd.store.history import actions
from spamd.store.history.database import History
from tests.samples import ham, message
from tests.servers.dovecot import Dovecot
from tests.servers.postfix import Postfix
from tests.servers.process import wait_until

USERS = [f"user{number:02}" for number in range(40)]
PITCH = """the meeting agenda and the budget draft are attached for your review tomorrow
your mailbox password runs out today, so confirm it at https://login.example.net/renew
or the project notes and the seminar schedule will be locked until the weekend"""


def phish(user):
    return message("it-desk@work.example", "Minutes to review", f"Dear {user},\n{PITCH}", user)


def test_a_phish_is_recalled_from_40_inboxes_and_put_back(folder, trained):
    def cli(*arguments):
        return json.loads(daemon.cli(*arguments, "--json").stdout)

    def counts(name):
        return [len(list(dovecot.maildir(user, name).glob("[cn]*/*"))) for user in USERS]

    def watcher_catches_up():
        """Once it has seen a new message in each account, it has seen all that came before."""
        raw = ham(next(numbers))
        postfix.send(raw, to=[f"{user}@example.org" for user in USERS])
        with History.open(Settings(data=daemon.data)) as history:
            wait_until(lambda: len(actions.of_messages(history, [digest(raw)])) == 40, "the watcher")

    numbers = iter(range(100, 200))
    (folder / "users").write_text("\n".join(USERS))
    with (
        Dovecot(folder, USERS) as dovecot,
        trained(
            folder, "[imap]\nconnections = 40\n" + dovecot.account(users_file=folder / "users")
        ) as daemon,
        Postfix(folder, daemon.milter, f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}") as postfix,
    ):
        postfix.send(phish("all"), to=[f"{user}@example.org" for user in USERS[:30]])
        for user in USERS[30:]:
            postfix.send(phish(user), to=f"{user}@example.org")
        wait_until(lambda: not postfix.queued(), "delivery")
        assert counts("INBOX") == [1] * 40
        watcher_catches_up()
        with dovecot.client("user07") as client:
            client.select_folder("INBOX")
            client.add_flags(client.search(["SUBJECT", "Minutes to review"]), [r"\Seen"])
        search = ("history", "--from", "it-desk@work.example", "--to", "user39@example.org")
        (record,) = wait_until(lambda: cli(*search), "the history")

        refused = daemon.cli("recall", record["id"], stdin=b"n\n", check=False)
        assert "40 deliveries: 39 near-duplicates, 1 read, 40 to move." in refused.stdout
        assert [line.split()[0] for line in refused.stdout.splitlines() if " yes " in line] == ["user07"]
        assert (refused.returncode, counts("Junk")) == (1, [0] * 40)

        assert "Moved 40 messages to Junk" in daemon.cli("recall", record["id"], stdin=b"y\n").stdout
        assert counts("INBOX") == counts("Junk") == [1] * 40
        watcher_catches_up()
        wait_until(lambda: daemon.metric("spamd_model_lessons", label="spam") == 41, "the lesson")
        postfix.send(phish("again"), to="user00@example.org")
        wait_until(lambda: not postfix.queued(), "delivery")
        assert our_verdict(dovecot.messages("user00", "Junk")[-1]) == "spam"

        assert cli("recall", "--undo", cli("recall", "--list")[0]["id"])["moved"] == 40
        assert counts("Junk") == [1] + [0] * 39
        watcher_catches_up()
        status = cli("status")
        assert (status["lessons"], cli("review")) == ({"spam": 40, "ham": 40}, [])
        with History.open(Settings(data=daemon.data)) as history:
            done = {one.act for one in actions.of_messages(history, [digest(phish("all"))])}
        assert done == {"delivered", "read", "recalled", "restored"}
        assert daemon.events("failure") == []
