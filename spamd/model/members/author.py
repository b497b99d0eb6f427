"""Weighs the pairs of the author's traits. They mean much the same in the mail of a stranger."""

from spamd.mail.features import Starts
from spamd.model import regression


class Author(regression.Regression):
    name = "author"
    weights = (0.2, 0.5)
    layout, learning_layout = regression.layouts(1 << 16)

    @staticmethod
    def bounds(starts: Starts) -> tuple[int, int, int, int]:
        return starts.author, starts.route, starts.route, starts.route
