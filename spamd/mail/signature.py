"""A few bytes that stand for a mail's wording, by which near-duplicates are found.

`Features.signature` has them. They hold no word of the mail. A stored one lasts while the features do.
"""

SIZE = 32
#: Copies of a campaign, with other names and links, are more alike than this. Unrelated mail is near 0.
NEAR = 0.6
#: A text of a few words is like too many others.
_MIN_FILLED = 4


def likeness(one: bytes, other: bytes) -> float:
    """About the share of their word pairs that two mails have in common, from 0 to 1."""
    same = [mine == theirs for mine, theirs in zip(one, other, strict=False) if mine or theirs]
    return sum(same) / len(same) if sum(same) >= _MIN_FILLED else 0.0


def is_near_duplicate(one: bytes, other: bytes) -> bool:
    return likeness(one, other) >= NEAR
