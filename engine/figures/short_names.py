"""Shortening the names on an axis or in a legend, so that they can still be told apart."""

import re
from collections import defaultdict
from collections.abc import Iterable

_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_])[\W_]*|[\W_]+")
_TELLING = 4  # characters that must show where a name parts from the others


def shortened(name: str, most: int) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def short_names(names: Iterable[object], most: int) -> list[str]:
    """Each name in about `most` characters. One that starts like another keeps the words in which they differ."""
    whole = [str(name) for name in names]
    if all(len(name) <= most for name in whole):
        return whole
    words = {name: tuple(_WORD.findall(name)) for name in whole}
    followers: defaultdict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for own in words.values():
        for place in range(len(own) + 1):
            followers[own[:place]].add(own[place : place + 1])
    short = {
        name: _keeping(own, [place for place in range(len(own)) if len(followers[own[:place]]) > 1], most)
        for name, own in words.items()
    }
    return [short[name] for name in whole] if len(set(short.values())) == len(short) else whole


def _keeping(words: tuple[str, ...], forks: list[int], most: int) -> str:
    """The words at `forks`, then as many as fit of those that follow the last of them, or else lead up to it."""
    name = "".join(words)
    if len(name) <= most or not forks or len("".join(words[: forks[-1]])) + _TELLING < most:
        return shortened(name, most)

    def text(kept: set[int]) -> str:
        parts = (word if place in kept else "…" * (place == 0 or place - 1 in kept) for place, word in enumerate(words))
        return "".join(parts).replace(" …", "…").strip()

    kept = set(forks)
    for places in (range(forks[-1], len(words)), range(forks[-1], -1, -1)):
        for place in places:
            if len(text(kept | {place})) > most:
                break
            kept.add(place)
    return text(kept)
