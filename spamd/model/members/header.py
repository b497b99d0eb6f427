"""Weighs the pairs of all traits, and the header's words.

It is the best member on mail that comes the way earlier mail came, and noise on any other. So a mail is as
familiar to it as the mail's route is.
"""

from spamd.mail.features import Starts
from spamd.model import regression


class Header(regression.Regression):
    name = "header"
    layout, learning_layout = regression.layouts(1 << 19)

    @staticmethod
    def bounds(starts: Starts) -> tuple[int, int, int]:
        return starts.route, starts.traits, starts.title
