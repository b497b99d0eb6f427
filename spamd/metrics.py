"""The metrics that the processes count, and the one place where a failure is logged and counted.

`serve` calls `share_metrics` before this is imported, so that every process's counts reach the
monitor. Every label has a small, fixed set of values.
"""

import structlog
from prometheus_client import Counter, Gauge, Histogram

from spamd.errors import SpamdError

VERDICTS = Counter("spamd_verdicts", "Messages, by gateway and verdict.", ["gateway", "verdict"])
REJECTS = Counter("spamd_rejects", "Messages rejected as spam.")
SCORES = Histogram(
    "spamd_score",
    "Scores of messages, from 0 (ham) to 1 (spam).",
    buckets=(0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 1),
)
LATENCY = Histogram(
    "spamd_latency_seconds",
    "Time from the end of a message to its verdict.",
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
LESSONS = Counter("spamd_lessons", "Lessons taught through this daemon.", ["label", "source"])
ERRORS = Counter("spamd_errors", "Failures, by the part that had them.", ["component"])
RESTARTS = Counter("spamd_process_restarts", "Child processes that were replaced.", ["role"])

# The trainer sets these.
STORE_UP = Gauge("spamd_store_up", "1 while the trainer can follow the ledger and save the model.")
MODEL_READY = Gauge("spamd_model_ready", "1 once the model has enough lessons to give verdicts.")
MODEL_LESSONS = Gauge("spamd_model_lessons", "Lessons in the model that is scoring.", ["label"])
MODEL_UPDATED = Gauge("spamd_model_updated_timestamp_seconds", "When the model's newest lesson was taught.")


def failed(component: str, error: BaseException | str, **fields: object) -> None:
    """Count and log a failure. Only one that we did not foresee gets a traceback."""
    ERRORS.labels(component).inc()
    foreseen = isinstance(error, str | SpamdError | OSError)
    cause = str(error) if foreseen else type(error).__name__
    traceback = {} if foreseen else {"exc_info": error}
    structlog.get_logger().error("failure", component=component, error=cause, **traceback, **fields)


class Fault:
    """A failure that may last. It is logged when it begins or changes, and not at each try."""

    def __init__(self, component: str) -> None:
        self._component = component
        #: Empty while all is well.
        self.cause = ""

    def note(self, error: Exception) -> None:
        if (cause := str(error) or repr(error)) != self.cause:
            failed(self._component, error)
        self.cause = cause

    def clear(self) -> None:
        self.cause = ""
