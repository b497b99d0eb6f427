"""What `--json` prints."""

import json
import sys
from collections.abc import Iterable

import click
import msgspec


def print_json(data: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(data), indent=2))


def print_json_array(items: Iterable[object]) -> None:
    """One item at a time, so that a long array needs no memory."""
    sys.stdout.write("[")
    sys.stdout.writelines(f"{',' * bool(number)}\n{json.dumps(one)}" for number, one in enumerate(items))
    sys.stdout.write("\n]\n")
