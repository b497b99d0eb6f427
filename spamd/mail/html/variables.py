"""Puts the values of CSS variables in place of `var()`. Nothing is done for a variable that no style uses."""

import re
from functools import cached_property

from spamd.mail.html.properties import simplified

#: The characters of CSS that are read for one document's variables. Past it, their values are unknown.
MAX_READ = 300_000
MAX_NESTING = 8

#: A block of declarations, or the earlier and the later of a cascade.
Source = str | tuple["Source", "Source"]

_REFERENCE = re.compile(r"(?i)\bvar\(\s*+(--[^\s,()]++)\s*+(?:,((?:[^()]|\([^()]*+\))*+))?\)")


class Allowance:
    left = MAX_READ


class Scope:
    """One element's declarations, and the scope that it inherits variables from."""

    def __init__(self, source: Source, outer: "Scope | None", allowance: Allowance) -> None:
        self._source, self._outer, self._allowance = source, outer, allowance

    def resolved(self) -> str | None:
        """Its declarations. Each with a `var()` also stays as written, to count if its value is invalid."""
        try:
            return ";".join(
                f"{one};{self._substituted(one, MAX_NESTING)}" if "(" in one else one
                for one in self._declarations
                if not one.startswith("--")
            )
        except OverflowError:
            return None

    @cached_property
    def _declarations(self) -> list[str]:
        found, sources = [], [self._source]
        while sources:
            source = sources.pop()
            self._spend(len(source) + 10)
            if isinstance(source, str):
                found += [one.strip() for one in simplified(source).split(";")]
            else:
                sources += reversed(source)
        return found

    @cached_property
    def _variables(self) -> dict[str, str]:
        in_order = sorted(self._declarations, key=lambda one: "!" in one)  # The important ones win.
        pairs = (one.partition("!")[0].partition(":") for one in in_order if one.startswith("--"))
        return {name.strip(): value.strip() for name, _, value in pairs}

    def _substituted(self, text: str, nesting: int) -> str:
        def value_of(reference: re.Match[str]) -> str:
            scope: Scope | None = self
            while scope and scope._variables.get(reference[1], "inherit") in ("inherit", "unset"):
                self._spend(10)
                scope = scope._outer
            if scope and scope._variables[reference[1]] != "initial":
                return scope._substituted(scope._variables[reference[1]], nesting - 1)
            return self._substituted(reference[2], nesting - 1) if reference[2] else reference[0]

        self._spend(len(text) + 10)
        return _REFERENCE.sub(value_of, text) if nesting else text

    def _spend(self, characters: int) -> None:
        self._allowance.left -= characters
        if self._allowance.left < 0:
            raise OverflowError
