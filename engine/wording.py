"""Numbers and lists of names, as they stand in a sentence."""

from collections.abc import Iterable


def percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%")


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def listing(names: Iterable[object], most: int = 6, *, quoted: bool = True) -> str:
    """The first few names, as in “a”, “b” and 3 more. Names that come from a user's file should be `quoted`."""
    items = list(names)
    shown = [f"“{str(name)[:60]}”" if quoted else str(name) for name in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
