"""The compose stack's own files, against real Postfix, Dovecot and Prometheus."""

import json
import math
import re
import shlex
import smtplib
import subprocess

import pytest
from imapclient.exceptions import LoginError

from tests import samples
from tests.deploy.machine import CLONE, Machine
from tests.deploy.stack import PROMETHEUS_PORTS, SERVICES, Stack, instruction
from tests.servers import dovecot
from tests.servers.process import need, wait_until

# These have series only with DNS, DNS lists or outgoing mail. Their own tests read them by these names.
NEEDS_MORE = re.compile(r"spamd_(sender_results|dns_queries|dns_list_set_aside|outgoing)")
# These are 0 while all is well.
NEEDS_A_FAULT = re.compile(r"spamd_(held_messages|history_dropped)")
BOB = "bob@example.org"
DASHBOARD = json.loads((CLONE / "deploy/grafana/spamd-milter.json").read_text())
GRAFANA_VARIABLES = {"$instance": ".+", "$__range": "1h", "$__rate_interval": "5m"}


@pytest.fixture
def machine(folder):
    with Machine(folder) as machine:
        yield machine


@pytest.fixture
def stack(machine):
    if dovecot.version() != "2.3":
        pytest.skip("the images have Debian 12's Dovecot 2.3, whose config this machine's cannot read")
    stack = Stack(machine)
    try:
        yield stack.up()
    finally:
        print(machine.run("tail -n 30 /*.log", check=False).stdout)


def arrival(client, folder, raw):
    """Wait for a message to be in a folder, and return its UID."""
    identifier = re.search(rb"Message-ID: <(.*)>", raw)[1].decode()

    def found():
        client.select_folder(folder)
        return client.search(["HEADER", "Message-ID", identifier])

    return wait_until(found, f"{identifier} in {folder}")[0]


def test_compose_accepts_the_file_and_every_mounted_file_exists():
    subprocess.run([need("docker-compose"), "config", "--quiet"], cwd=CLONE, check=True)
    sources = [volume.split(":")[0] for service in SERVICES.values() for volume in service["volumes"]]
    assert [source for source in sources if source.startswith("./") and not (CLONE / source).exists()] == []
    stages = re.findall(r"(?m)^FROM .* AS (\w+)", (CLONE / "Dockerfile").read_text())
    assert {service["build"]["target"] for service in SERVICES.values() if "build" in service} <= set(stages)


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_mail_is_filtered_and_corrected_and_every_panel_shows_it(stack):
    for label, write in (("spam", samples.spam), ("ham", samples.ham)):
        stack.machine.run(f"install -d /{label}")
        for number in range(30):
            stack.machine.path(f"/{label}/{number}.eml").write_bytes(write(number))
    stack.spamd("learn", "--spam", "/spam", "--ham", "/ham")
    stack.machine.run(shlex.join(instruction("    CMD")))
    for config in PROMETHEUS_PORTS:
        wait_until(lambda c=config: query(stack, c, "sum(spamd_model_lessons) == 60"), "the model")
    wait_until(lambda: query(stack, "compose", "sum(spamd_imap_account_up) == 2"), "the watcher")

    # The model is sure of both messages, so it takes two users to teach it otherwise.
    stranger = samples.ham(101).replace(b"work.example", b"other.example")
    with stack.imap() as alice, stack.imap(BOB, stack.secret(f"passwords/{BOB}").strip()) as bob:
        for raw in (stranger, samples.spam(100)):
            stack.send(raw, to=["alice@example.org", BOB])
        for user in (alice, bob):
            arrival(user, "INBOX", stranger)
            user.move(arrival(user, "Junk", samples.spam(100)), "INBOX")
        # Mail that the watcher never saw outside Junk is only a sample. Now it has read the Inboxes.
        wait_until(lambda: query(stack, "compose", 'spamd_lessons_total{label="ham", source="move"} == 1'))
        for user in (alice, bob):
            user.move(arrival(user, "INBOX", stranger), "Junk")
    stack.machine.run(
        "kill -KILL $(grep -l '^spamd: worker' /proc/[0-9]*/cmdline | cut -d / -f 3 | head -n 1)"
    )

    assert_panels_and_alerts_have_data(stack)


def assert_panels_and_alerts_have_data(stack):
    for config in PROMETHEUS_PORTS:
        for panel in DASHBOARD["panels"]:
            for target in filter(lambda one: not NEEDS_MORE.search(one["expr"]), panel["targets"]):
                shows = bool if NEEDS_A_FAULT.search(target["expr"]) else any
                wait_until(
                    lambda c=config, t=target, shows=shows: shows(query(stack, c, t["expr"])), panel["title"]
                )
        (group,) = stack.ask_prometheus(config, "rules")["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
    rules = (CLONE / "deploy/prometheus/spamd-milter.rules.yml").read_text()
    for selector in set(re.findall(r"spamd_\w+(?:\{.*?\})?", rules)):
        assert NEEDS_MORE.match(selector) or query(stack, "compose", selector), f"no {selector} for an alert"


def query(stack, config, expression):
    """Return the values that are numbers."""
    for variable, value in GRAFANA_VARIABLES.items():
        expression = expression.replace(variable, value)
    values = [
        float(row["value"][1]) for row in stack.ask_prometheus(config, "query", query=expression)["result"]
    ]
    return [value for value in values if math.isfinite(value)]


def test_the_site_relays_nothing_guards_its_secrets_and_keeps_mail_through_an_outage(stack):
    for stranger, refusal in (
        ("someone@elsewhere.example", "Relay access"),
        ("carol@example.org", "unknown"),
    ):
        with pytest.raises(smtplib.SMTPRecipientsRefused, match=refusal):
            stack.send(samples.ham(), to=stranger)
    with pytest.raises(LoginError):
        stack.imap("alice@example.org", stack.secret("passwords/bob@example.org").strip())
    readable = "setpriv --reuid=10001 --regid=10001 --clear-groups find /secrets -type f -readable"
    seen = {line for line in stack.machine.run(readable, check=False).stdout.split() if line.startswith("/")}
    assert seen == {"/secrets/cert.pem", "/secrets/master", "/secrets/users.txt"}

    names = ("cert.pem", "master", "grafana", "passwords/alice@example.org")
    before = [stack.secret(name) for name in names]
    assert "not an address" in stack.make_secrets(MAIL_USERS="alice ../x", check=False).stdout
    stack.make_secrets(MAIL_USERS="alice, Bob carol")
    assert [stack.secret(name) for name in names] == before
    assert stack.secret("users.txt").split() == ["alice@example.org", "bob@example.org", "carol@example.org"]

    # A stopped container's name no longer resolves.
    stack.machine.run("sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf")
    stack.name_hosts("postfix")
    stack.send(samples.ham(1), to="postmaster@example.org")
    wait_until(lambda: "status=" in stack.log("postfix"), "the attempt")
    assert "status=deferred" in stack.log("postfix")
    stack.name_hosts(*SERVICES)
    stack.machine.run("postfix reload; postqueue -f")
    with stack.imap() as alice:
        arrival(alice, "INBOX", samples.ham(1))
