"""Weighs the pairs of all traits, and every five bytes of the header's first values.

It is the best member on mail that comes the way earlier mail came, and noise on any other. So a mail is as
familiar to it as the mail's route is.
"""

from collections import Counter
from collections.abc import Sequence

from spamd.mail.features import Starts
from spamd.model import regression
from spamd.model.recent import Recent

#: The classes came by one path if this share of each is to the same domains. In every corpus it is over 0.1.
SAME_PATH = 0.05


class Header(regression.Regression):
    name = "header"
    weights = (0.65, 2.3)
    layout, learning_layout = regression.layouts(1 << 18)

    @staticmethod
    def bounds(starts: Starts) -> tuple[int, int, int, int]:
        return starts.author, starts.head, starts.end, starts.route

    def relevance(self, hams: Sequence[Recent], spams: Sequence[Recent]) -> float:
        """Where the spam was collected elsewhere, this member has learned the path, and not the class."""
        to_ham, to_spam = (Counter(one.to_domain for one in side) for side in (hams, spams))
        shared = sum(min(count / len(hams), to_spam[domain] / len(spams)) for domain, count in to_ham.items())
        # A few lessons cannot show that nothing is shared, so half of one is taken to be.
        return min(1.0, (shared + 0.5 / min(len(hams), len(spams))) / SAME_PATH)
