"""Weighs the pairs of the author's traits. They mean much the same in the mail of a stranger."""

from spamd.mail.features import Starts
from spamd.model import regression


class Author(regression.Regression):
    name = "author"
    layout, learning_layout = regression.layouts(1 << 17)

    @staticmethod
    def bounds(starts: Starts) -> tuple[int, int, int]:
        return starts.route, starts.route, starts.route
