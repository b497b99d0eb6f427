"""The type of options that take a share of the mail."""

import click


class Share(click.ParamType[float]):
    """`0.1%` or `0.001`. A bare 1 or more is refused, since a percentage was surely meant."""

    name = "share"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            share = -1
        if not 0 <= share < 1:
            self.fail(f"{text!r} is not a share below 100%: write it as 0.1% or as 0.001", param, ctx)
        return share
