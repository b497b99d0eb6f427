"""Settings of the history of verdicts."""

from typing import Annotated

from msgspec import Meta

from spamd.config.section import Section


class History(Section, frozen=True):
    #: False keeps no record of any message, and removes those that there are. The daily counts go on.
    enabled: bool = True
    #: A record is removed after this many days.
    keep_days: Annotated[int, Meta(ge=1, le=3650)] = 30
    #: The most records kept. Past it the oldest go. A million take about 400 MB.
    max_records: Annotated[int, Meta(ge=1)] = 3_000_000
    #: False leaves the subject out of new records, and the words of the mail out of their reasons.
    subjects: bool = True
