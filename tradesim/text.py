"""Small pieces of wording that messages and reports share."""


def printable(text: str) -> str:
    """``text`` with control characters spelled out, so that a file or a name cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """``1 bar``, ``2,592 bars``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
