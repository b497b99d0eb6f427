"""What every classifier offers, and the records that experiments pass around."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from spamd.labels import Label, Source, Verdict

#: Wraps results as they come, given a title, how many there will be, and of what.
Progress = Callable[[Iterable[Any], str, int, str], Iterable[Any]]


class Prediction(NamedTuple):
    """A score (higher is spammier), and the verdict at the classifier's own threshold."""

    score: float
    spam: bool
    unsure: bool = False

    @property
    def verdict(self) -> Verdict:
        return Verdict.SPAM if self.spam else Verdict.UNSURE if self.unsure else Verdict.HAM


class Classifier(Protocol):
    def prepare(self, raw: bytes) -> Any:
        """Parse a message once. The result can be pickled, and depends on nothing learned."""

    def classify(self, prepared: Any) -> Prediction: ...

    def learn(self, prepared: Any, label: Label, source: Source = Source.POSTMASTER) -> None: ...


@dataclass(frozen=True, slots=True)
class Example:
    """A prepared message with its true label. Copies of one message share a digest."""

    name: str
    label: Label
    digest: bytes
    prepared: Any


class Scored(NamedTuple):
    """A prediction beside the true label."""

    name: str
    label: Label
    score: float
    spam: bool

    def line(self) -> str:
        return f"{self.name}\t{self.label}\t{float(self.score)!r}\t{Label.SPAM if self.spam else Label.HAM}"
