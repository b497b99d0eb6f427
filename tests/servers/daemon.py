"""Runs the real `spamd` command."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import psutil
from prometheus_client.parser import text_string_to_metric_families

from spamd.config.section import Address
from tests import samples
from tests.servers.process import free_port, wait_until

SPAMD = (sys.executable, "-m", "spamd")
NO_DNS = {"SPAMD_DNS__ENABLED": "false"}


def run_cli(*arguments, stdin=b"", check=True, **options):
    """Return the finished process, with its output as text."""
    done = subprocess.run([*SPAMD, *map(str, arguments)], input=stdin, capture_output=True, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


class Daemon:
    """`with Daemon(folder, config).teach_samples() as daemon:` serves the milter and the metrics.

    `options` are further arguments of `serve`. `milter` is an address, or None for a free TCP port.
    DNS is off unless the config has a `[dns]` section.
    """

    def __init__(self, folder, config="", *, milter=None, options=()):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.options = folder, options
        self.data, self.config, self.log = folder / "data", folder / "spamd.toml", folder / "spamd.log"
        self.milter = Address(milter or f"inet:127.0.0.1:{free_port()}")
        self.metrics_port = free_port()
        self.process = None
        self.config.write_text(config)
        self.log.touch()

    def cli(self, *arguments, **options):
        return run_cli("--config", self.config, "--data", self.data, *arguments, **options)

    def teach_samples(self, count=40):
        """Teach `samples.spam(n)` and `samples.ham(n)` for every n below `count`."""
        for label, write in (("spam", samples.spam), ("ham", samples.ham)):
            (self.folder / label).mkdir(exist_ok=True)
            for number in range(count):
                (self.folder / label / f"{number}.eml").write_bytes(write(number))
        self.cli("learn", "--spam", self.folder / "spam", "--ham", self.folder / "ham")
        return self

    def start(self, **popen_options):
        starts = len(self.events("ready"))
        command = [*SPAMD, "--config", self.config, "--data", self.data, "serve", "--milter", self.milter]
        command += ["--metrics", f"inet:127.0.0.1:{self.metrics_port}", *self.options]
        if "[dns" not in self.config.read_text():
            popen_options["env"] = {**popen_options.get("env", os.environ), **NO_DNS}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **popen_options)
        wait_until(lambda: len(self.events("ready")) > starts or self.process.poll() is not None, "the start")
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(how)
            self.process.wait(60)

    def reload(self, config):
        """Send SIGHUP with a new config, and return the event that says what came of it."""
        seen = len(self.events("reloaded", "reload refused"))
        self.config.write_text(config)
        self.process.send_signal(signal.SIGHUP)
        return wait_until(lambda: self.events("reloaded", "reload refused")[seen:], "the reload")[0]

    def children(self, role=None):
        """Return the child processes: worker, milter, smtp, spamc, trainer, watcher, monitor or web."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            try:
                if child.status() != psutil.STATUS_ZOMBIE and (not role or role in " ".join(child.cmdline())):
                    found.append(child)
            except psutil.NoSuchProcess:
                continue
        return found

    def events(self, *names):
        """Return the log's events of these names, or all of them."""
        if "verdict" in names and self.process.poll() is None:
            self.get("/metrics")  # It makes the recorder log its batch now.
        lines = self.log.read_text().rpartition("\n")[0].splitlines()
        events = [json.loads(line) for line in lines if line.startswith("{")]
        return [event for event in events if not names or event["event"] in names]

    def get(self, path):
        """Return the monitor's status and text."""
        try:
            reply = urllib.request.urlopen(f"http://127.0.0.1:{self.metrics_port}{path}", timeout=30)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.read().decode()

    def metric(self, name, **labels):
        """Return the sum of the samples with this name and at least these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        found = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in found if labels.items() <= sample.labels.items())

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, *_):
        self.stop()
        if kind:
            print(self.log.read_text()[-4000:])
