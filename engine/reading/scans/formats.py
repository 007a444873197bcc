"""The scan formats: how each is recognised, and which columns hold the intensities and the flags.

Patterns are for bare headings: lower case, without spaces or punctuation.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ...data.names import bare
from ...types import Array

FULL_SCALE = 65_535


@dataclass(frozen=True)
class Channel:
    """The headings of one colour's foreground and background."""

    foreground: str
    background: str | None = None


@dataclass(frozen=True)
class Mark:
    """Marks the spots whose value passes `test` in any column with a heading that matches `pattern`."""

    pattern: str
    test: Callable[[Array], Array]

    def columns(self, header: list[str]) -> list[str]:
        return [heading for heading in header if re.fullmatch(self.pattern, bare(heading))]


Channels = tuple[Channel | None, Channel | None]
"""Green and red; None for a colour that the header lacks."""


@dataclass(frozen=True)
class ScanFormat:
    """A format is recognised by finding at least one of its channels in the header."""

    name: str
    channels: Callable[[list[str]], Channels]
    bad: Mark
    saturated: Mark


def _first(header: list[str], pattern: str) -> str | None:
    """The heading that matches. Of several backgrounds, limma takes Spot's "morph", and otherwise the median."""
    matching = (heading for heading in header if re.fullmatch(pattern, bare(heading)))
    return max(matching, key=lambda heading: ("morph" in heading, "med" in heading.lower()), default=None)


def _named(foreground: str, background: str, *, green: str, red: str) -> Callable[[list[str]], Channels]:
    """Channels whose headings match two patterns, in which {} stands for the format's word for the colour."""

    def channel(header: list[str], colour: str) -> Channel | None:
        heading = _first(header, foreground.format(colour))
        return Channel(heading, _first(header, background.format(colour))) if heading else None

    return lambda header: (channel(header, green), channel(header, red))


def _genepix(header: list[str]) -> Channels:
    """Columns are named for their laser. Of several, take those nearest to Cy3's 532 nm and Cy5's 635 nm."""
    for statistic in ("mean", "median"):
        lasers = {
            int(match[1]): Channel(heading, _first(header, f"b{match[1]}(median|mean)?"))
            for heading in header
            if (match := re.fullmatch(rf"f(\d\d\d){statistic}", bare(heading)))
        }
        if lasers:
            break
    else:
        return None, None
    red = min(lasers, key=lambda laser: abs(laser - 635))
    green = min(lasers.keys() - {red}, key=lambda laser: abs(laser - 532), default=None)
    if green is None:
        return (lasers[red], None) if red < 580 else (None, lasers[red])
    return lasers[min(green, red)], lasers[max(green, red)]


def _positive(values: Array) -> Array:
    return values > 0


PLAIN = ScanFormat(
    "plain table",
    _named(
        "{}(?:signal|intensity|foreground|fg|f)?",
        "{}(?:background|bkg|bg|b)",
        green="(?:cy3|green|g)",
        red="(?:cy5|red|r)",
    ),
    bad=Mark("bad", _positive),
    saturated=Mark("saturated", _positive),
)

FORMATS = (
    ScanFormat(
        "GenePix",
        _genepix,
        bad=Mark("flags", lambda flags: flags <= -100),  # −50, "not found", only says that a spot is dim
        saturated=Mark(r"f\d{3}sat", _positive),
    ),
    ScanFormat(
        "Agilent",
        _named("{}mediansignal", "{}bg(?:median|mean)signal", green="g", red="r"),
        bad=Mark("ismanualflag|[gr]isfeatnonunifol", _positive),
        saturated=Mark("[gr]issaturated", _positive),
    ),
    ScanFormat(
        "Spot",
        _named("{}mean", "morph{0}|bg{0}(?:med|mean)", green="g", red="r"),
        bad=Mark("badspot", _positive),
        saturated=Mark("[gr]median", lambda medians: medians >= FULL_SCALE),
    ),
    ScanFormat(
        "SMD",
        _named("ch{}(?:intensity|i)mean", "ch{}(?:background|b)(?:median|mean)", green="1", red="2"),
        bad=Mark("(?:spot)?flag", lambda flags: abs(flags) > 0),
        saturated=Mark("ofsaturatedch[12]pixels|ch[12]persat", _positive),
    ),
    PLAIN,
)


def recognise(header: list[str]) -> ScanFormat | None:
    """The format of a header. A plain table must name both colours, since a lone "R" could mean anything."""
    for scan_format in FORMATS:
        if (all if scan_format is PLAIN else any)(scan_format.channels(header)):
            return scan_format
    return None
