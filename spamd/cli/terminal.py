"""Shows text that came from mail, or from a file's name, without letting it act on the terminal."""


def printable(text: str) -> str:
    """Control, invisible and direction-changing characters are written out as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
