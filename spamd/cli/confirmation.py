"""Asks before a step that cannot be undone."""

import click


def confirmed(question: str) -> bool:
    """No answer, as from a script, is a no."""
    try:
        return click.confirm(question)
    except click.Abort:
        click.echo()
        return False
