"""The classifiers that `--model` can name. Each is imported only when it is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from spamd.config import Settings
from spamd.config.model import Kind
from spamd.errors import SpamdError
from spamd.evaluation.protocol import Classifier


class Entry(NamedTuple):
    #: `module.Class` from this package, and what it is called with.
    path: str
    arguments: tuple[object, ...] = ()
    #: Models with the same view prepare a message in the same way.
    view: str = ""
    #: How its paper trains it.
    regime: str = "everything"


MODELS = {
    "blend": Entry("spamd.evaluation.ours.Ours", (Kind.BLEND,), "ours"),
    "chi2": Entry("spamd.evaluation.ours.Ours", (Kind.CHI2,), "ours"),
    "crm114": Entry(".crm114.Crm114", (), "crm114", "tune"),
    "sa-train": Entry(".sa_train.SaTrain", (), "spamassassin", "tune"),
    "spambase-nb": Entry(".spambase.Spambase", ("nb",), "spambase"),
    "spambase-logistic": Entry(".spambase.Spambase", ("logistic",), "spambase"),
    "spambase-mlp": Entry(".spambase.Spambase", ("mlp",), "spambase"),
    "ngram-1": Entry(".ngrams.Ngrams", (1,), "ngrams"),
    "ngram-2": Entry(".ngrams.Ngrams", (2,), "ngrams"),
    "ngram-3": Entry(".ngrams.Ngrams", (3,), "ngrams"),
    "heuristics": Entry(".spamassassin.Heuristics", (), "spamassassin"),
}
NAMES = tuple(MODELS)


def create(name: str, settings: Settings | None = None) -> Classifier:
    """A classifier that has learned nothing. `settings` give the daemon's own models their thresholds."""
    if name not in MODELS:
        raise SpamdError(f"there is no model {name!r}: choose from {', '.join(NAMES)}")
    path, arguments, view, _ = MODELS[name]
    module, _, kind = path.rpartition(".")
    with lab_extra():
        make = getattr(import_module(module, __package__), kind)
    classifier: Classifier = make(settings or Settings(), *arguments) if view == "ours" else make(*arguments)
    return classifier


@contextmanager
def lab_extra() -> Iterator[None]:
    """Wraps the import of a module that needs scikit-learn, scipy, matplotlib or Jinja."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SpamdError(
            f"this needs the lab extra ({error.name} is missing): in spamd's source folder, "
            "run `pip install '.[lab]'`, or `sudo deploy/install lab` for the service"
        ) from None
