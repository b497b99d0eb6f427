"""The reference pages and the commented config, against the code that they describe."""

import ast
import re
import tomllib
import typing

import msgspec

from spamd.config import Settings
from spamd.config.loading import Origin
from tests.deploy.machine import CLONE

LOG_CALL = re.compile(
    r'(?:partial\(log|(?:log|get_logger\(\))\.(?:debug|info|warning|error))[(,]\s*"([^"]+)"'
)
SOURCES = [path.read_text() for path in (CLONE / "spamd").rglob("*.py")]


def defaults(section=Settings, table=""):
    """Yield each key with its default. One that is unset, or depends on the machine, is None."""
    for field in msgspec.structs.fields(section):
        kind, key = (*typing.get_args(field.type), field.type)[0], f"{table}.{field.name}".lstrip(".")
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            yield from defaults(kind, key)
        else:
            yield key, None if field.default is msgspec.NODEFAULT else field.default


def documented_defaults():
    for part in (CLONE / "docs/configuration.md").read_text().split("\n## ")[1:]:
        table = re.match(r"(?:`\[+([\w.]+))?", part)[1] or ""
        for name, text in re.findall(r"(?m)^\| `(\w+)` \|(?: `(.*?)`| required)? \| \S", part):
            value = tomllib.loads(f"default = {text}")["default"] if text else None
            yield f"{table}.{name}".lstrip("."), tuple(value) if isinstance(value, list) else value


def test_the_reference_has_every_setting_and_its_default():
    assert dict(documented_defaults()) == dict(defaults())


def test_the_commented_config_changes_no_default_and_each_line_works_when_uncommented(tmp_path):
    shipped = Origin(CLONE / "deploy/spamd.toml").load()
    assert shipped.listen.addresses() == Settings().listen.addresses()
    assert msgspec.structs.replace(shipped, listen=Settings().listen) == Settings()
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^#(?=\S)", "", (CLONE / "deploy/spamd.toml").read_text()))
    assert Origin(tmp_path / "all.toml").load().imap.accounts[0].users_file == tmp_path / "users.txt"


def quoted(page):
    """Return what the first column of a page's tables quotes."""
    return {text for cell in re.findall(r"(?m)^\| (`.*?) \|", page) for text in re.findall(r"`(.*?)`", cell)}


def test_troubleshooting_has_every_event_and_quotes_only_real_messages():
    page = (CLONE / "docs/troubleshooting.md").read_text()
    events = {event for source in SOURCES for event in LOG_CALL.findall(source)}
    assert quoted(page.partition("## Events")[2].partition("\n## ")[0]) == events
    nodes = (node for source in SOURCES for node in ast.walk(ast.parse(source)))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [message for message in quoted(page) if message not in texts] == []


def test_the_unit_loads_the_credential_that_the_examples_name():
    texts = [path.read_text() for path in [CLONE / "deploy/spamd.toml", *CLONE.glob("docs/*.md")]]
    named = {name for text in texts for name in re.findall(r'(?m)^#?password_credential = "(.*)"', text)}
    unit = (CLONE / "systemd/spamd-milter.service").read_text()
    assert named == set(re.findall(r"(?m)^LoadCredential=(.*?):", unit))
