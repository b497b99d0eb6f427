"""Explains where the sender checks are set aside, since they contradict the site's good mail."""

from collections.abc import Iterator

from spamd.config import Settings
from spamd.doctor.findings import Finding, warning
from spamd.learning.standing import StandingFollower
from spamd.learning.trainer import current
from spamd.model.sender_checks import CheckWeights
from spamd.store.database import Database

_NETWORKS_SHOWN = 5


def set_aside(settings: Settings) -> Iterator[Finding]:
    with Database.open(settings, create=False) as database:
        standing, scorer = StandingFollower()(database), current(database).scorer
    if standing and (networks := sorted(standing.forwarders)):
        yield warning(
            "good mail of many senders fails authentication when it comes from "
            f"{', '.join(networks[:_NETWORKS_SHOWN])}, "
            "so SPF, DMARC, reverse DNS and HELO are not held against mail from there",
            "if that is the site's own relay, add it to `site.relays`; if it is a forwarder, all is well",
        )
    for member in scorer.members.values():
        for check in member.suspended() if isinstance(member, CheckWeights) else ():
            yield warning(
                f"the check `{check}` ({check.meaning}) is suspended: the lessons contradict it",
                "name every relay in `site.relays`, and cover all who send for the site by SPF or DKIM",
            )
