"""`spamd`, with workers that take SECONDS to read a message that has the field `X-Slow: SECONDS`."""

import time

from spamd.daemon import shared_metrics

shared_metrics.share_metrics()
shared_metrics.share_metrics = lambda: None

from spamd.cli import main  # noqa: E402
from spamd.daemon import workers  # noqa: E402
from spamd.mail import headers  # noqa: E402


def slowly(raw, *rest, read=workers.read):
    time.sleep(float(headers.value(raw, "x-slow") or 0))
    return read(raw, *rest)


workers.read = slowly
main()
