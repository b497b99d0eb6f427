"""The watcher's process. It asks the model about kept mail, so that it samples no spam that nobody moved."""

import threading
from collections.abc import Callable

from spamd.config import Settings
from spamd.daemon.shared_memory import LiveModel
from spamd.imap.watcher import watch
from spamd.mail.features import features
from spamd.mail.parse import Mail


def run(settings: Callable[[], Settings], model: LiveModel, stop: threading.Event) -> None:
    def current_score(mail: Mail) -> float | None:
        found, kind = features(mail), settings().model.kind
        score = model.read(lambda scorer: scorer and scorer.score(found, kind))
        return score.value if score and score.trained else None

    while not model.is_published and not stop.wait(0.1):
        pass
    watch(settings, stop, current_score=current_score)
