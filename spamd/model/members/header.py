"""Weighs the pairs of all traits, and every five bytes of the header's first values.

It is the best member on mail that comes the way earlier mail came, and noise on any other. So a mail is as
familiar to it as the mail's route is.
"""

from spamd.mail.features import Starts
from spamd.model import regression


class Header(regression.Regression):
    name = "header"
    weights = (0.65, 2.3)
    layout, learning_layout = regression.layouts(1 << 18)

    @staticmethod
    def bounds(starts: Starts) -> tuple[int, int, int, int]:
        return starts.author, starts.head, starts.end, starts.route
