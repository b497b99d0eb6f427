"""A few bytes that stand for a mail's wording, by which near-duplicates are found.

`Features.signature` has them: some for the subject and the first words, and the rest for all of the text.
Each is the same in two mails about as often as they share a pair of words. They hold no word of the mail.
"""

from spamd.kernels import search

SIZE = 32
#: Copies of a campaign, with other names and links, are more alike than this. Unrelated mail is near 0.
NEAR = 0.6
#: Mails that share only a disclaimer or a template open less alike than this.
_NEAR_OPENING = 1 / 3


def likeness(one: bytes, other: bytes) -> float:
    """About the share of their word pairs that two mails have in common, from 0 to 1."""
    return search.likeness(one, other)[0]


def is_near_duplicate(one: bytes, other: bytes) -> bool:
    whole, opening = search.likeness(one, other)
    return whole >= NEAR and opening >= _NEAR_OPENING
