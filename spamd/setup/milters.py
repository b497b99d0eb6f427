"""Where the filter goes in a mail server's list of milters."""

import re
from collections.abc import Sequence

from spamd.config import Settings

#: rspamd's port, and the usual sockets of SpamAssassin and amavis.
OTHER_FILTER = re.compile(r"11332|rspamd|spamass|amavis|:10024")


def place_among(milters: Sequence[str], settings: Settings) -> int:
    """As early as it can be, since a milter that changes the subject or the body breaks DKIM.

    It must see the old filter's verdict, and the results of a verifier that the site relies on.
    """
    if settings.site.authserv_ids:
        return len(milters)
    return max((at for at, one in enumerate(milters, 1) if OTHER_FILTER.search(one)), default=0)
