"""Weighs every five bytes at the two ends of the content.

With few lessons it is worse than naive Bayes. With many it is better at what the two classes have in
common, such as newsletters beside advertisements.
"""

from spamd.mail.features import Starts
from spamd.model import regression

#: Where one end is spammier, it stands for both, less this many log-odds: the other may be filler.
END_HANDICAP = 2.0


class Wording(regression.Regression):
    name = "wording"
    weights = (0.0, 1.3)
    layout, learning_layout = regression.layouts(1 << 18)

    @staticmethod
    def bounds(starts: Starts) -> tuple[int, int, int, int]:
        return starts.opening, starts.closing, starts.author, starts.author

    @staticmethod
    def counted(first: float, second: float) -> tuple[float, float, float]:
        if abs(first - second) <= END_HANDICAP:
            return 1, 1, 0
        return (2, 0, -END_HANDICAP) if first > second else (0, 2, -END_HANDICAP)
