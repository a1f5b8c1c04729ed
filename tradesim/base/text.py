"""Small pieces of wording that messages and reports share."""

from collections.abc import Mapping


def printable(text: str) -> str:
    """Return ``text`` with control characters spelled out, so that a file or a name cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Spell a count with its noun: ``1 bar``, ``2,592 bars``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def assignments(values: Mapping[str, object]) -> str:
    """Return ``fast=10, slow=30``."""
    return ", ".join(f"{name}={value}" for name, value in values.items())
