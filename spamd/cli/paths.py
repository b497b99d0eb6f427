"""Lets `--spam` and `--ham` each take many paths, which click alone cannot."""

import click


class ManyPaths(click.Command):
    """Reads `--spam A B` as `--spam A --spam B`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and word != "-":
                option = word.partition("=")[0]
            elif option in ("--spam", "--ham") and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)
