"""Words that the commands and the console share."""


def counted(number: int, one: str = "", many: str = "") -> str:
    """`counted(2, "lesson")` is "2 lessons"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}" if one else f"{number:,}"
