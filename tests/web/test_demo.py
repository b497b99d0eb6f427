import re
import subprocess

from tests.deploy.test_demo import home, leftovers  # noqa: F401
from tests.servers.daemon import SPAMD
from tests.servers.process import wait_until
from tests.web.visitor import Visitor


def test_the_demo_has_users_a_held_batch_and_a_phish_to_recall_and_leaves_nothing(folder, home):  # noqa: F811
    with subprocess.Popen(
        [*SPAMD, "demo", "--web"], env=home, cwd=folder, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            said = (
                found[1]
                for line in demo.stdout
                if (found := re.search(r"(?:Address|Password): +(\S+)", line))
            )
            visitor = Visitor(next(said), next(said))
            wait_until(lambda: "8 watching" in visitor.get("/accounts"), "the watcher")
            held = int(re.search(r"moved (\d+) messages into Junk", visitor.get("/review"))[1])
            assert held >= 45  # With any that the user reported that day.
            assert f"Taught {held} messages" in visitor.confirm(visitor.post("/review/1/approve"))

            phish = re.search(r'href="(/history/\d+)"', visitor.get("/history?subject=schedule+before"))[1]
            recalled = visitor.confirm(visitor.post(f"{phish}/recall"))
            assert "Moved 7 messages to Junk" in recalled
            assert "Moved 7 messages back" in visitor.confirm(recalled)
        finally:
            demo.terminate()
        assert "removed its files" in demo.stdout.read()
    assert demo.returncode == 0
    wait_until(lambda: not leftovers(folder), "its processes to end", timeout=10)
