"""Reads the settings. An unknown key or a bad value is a SpamdError that names the key and the fix."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from spamd.config import Settings
from spamd.errors import SpamdError

_PREFIX = "SPAMD_"


@dataclass(frozen=True)
class Origin:
    """Where the settings come from, kept so that SIGHUP can read them again."""

    file: Path | None = None
    #: From the command line, by dotted key. None means not given.
    options: Mapping[str, object] = field(default_factory=dict)

    def load(self) -> Settings:
        table = _read(self.file) if self.file else {}
        for key, value in {**_environment(), **_given(self.options)}.items():
            _put(table, key, value)
        folder = self.file.absolute().parent if self.file else Path.cwd()
        try:
            return msgspec.convert(table, Settings, strict=False, dec_hook=partial(_build, folder))
        except msgspec.ValidationError as error:
            raise SpamdError(_explain(str(error))) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise SpamdError(f"cannot read the config file {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SpamdError(f"{file} is not UTF-8: save it as UTF-8, as TOML requires") from None
    except tomllib.TOMLDecodeError as error:
        raise SpamdError(f'{file} is not valid TOML: {error}. A setting looks like: key = "text"') from None


def _environment() -> dict[str, object]:
    """SPAMD_THRESHOLDS__SPAM sets `thresholds.spam`. A list is written as in TOML."""
    found: dict[str, object] = {}
    for name, text in os.environ.items():
        if name.startswith(_PREFIX) and ("__" in name or name == "SPAMD_DATA"):
            key = name.removeprefix(_PREFIX).lower().replace("__", ".")
            try:
                found[key] = tomllib.loads(f"list = {text}")["list"] if text.startswith("[") else text
            except tomllib.TOMLDecodeError:
                raise SpamdError(f'{name} is not a TOML list, such as ["a", "b"]') from None
    return found


def _given(options: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in options.items() if value is not None}


def _put(table: dict[str, Any], key: str, value: object) -> None:
    *sections, name = key.split(".")
    for section in sections:
        table = table.setdefault(section, {})
        if not isinstance(table, dict):
            raise SpamdError(f"cannot set `{key}`: `{section}` is not a section")
    table[name] = value


def _build(folder: Path, kind: type, value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("Expected text in quotes")
    return folder / os.path.expanduser(value) if kind is Path else kind(value)  # noqa: PTH111 - it never raises.


def _explain(message: str) -> str:
    problem, _, place = message.partition(" - at `$")
    key = place.strip(".`")
    expected = _type_at(key)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        names = [known.encode_name for known in expected.fields]
        close = get_close_matches(unknown[1].lower(), names, 1)
        fix = f"did you mean `{close[0]}`?" if close else f"remove it, or use one of: {', '.join(names)}"
        return f"unknown setting `{f'{key}.{unknown[1]}'.lstrip('.')}`: {fix}"
    if isinstance(expected, msgspec.inspect.EnumType):
        problem += f". Use one of: {', '.join(member.value for member in expected.cls)}"
    if isinstance(expected, msgspec.inspect.LiteralType):
        problem += f". Use one of: {', '.join(map(str, expected.values))}"
    if problem == "Expected `array`, got `str`":
        problem = 'it is a list, so write even one value in square brackets: ["..."]'
    return f"bad setting `{key}`: {problem}" if key else problem


def _type_at(key: str) -> Any:
    """Return msgspec's description of the setting at a key such as `imap.accounts[0].tls`."""
    found: Any = msgspec.inspect.type_info(Settings)
    for step in re.findall(r"\w+|\[.*?\]", key):
        fields = {known.encode_name: known.type for known in getattr(found, "fields", ())}
        found = fields.get(step) or getattr(found, "item_type", found)
        found = getattr(found, "types", [found])[0]  # `X | None` is described by X.
    return found
