"""What each paper contributes to the page, and its Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from textwrap import fill
from typing import Any

from engine.declaration import Method

from ..timing import print_table

VERDICTS = {True: "reproduces", False: "does not", None: "cannot be checked"}
OPENING = (
    "`python -m benchmarks.papers` writes this page, downloading the papers' data if it must. It puts our figures "
    "under the `paper` presets beside those that the papers' texts state. Most of their tables were missing from our "
    "copies and are not guessed at. Each verdict is computed from the figures by the test beside it. A claim that "
    "fails here may still hold for the authors' code and data: each section lists where we had to interpret."
)


@dataclass(frozen=True)
class Claim:
    """What a paper says, our test of it, what we measured, and whether it passed; None if it cannot be tried."""

    says: str
    test: str
    ours: str
    holds: bool | None


@dataclass(frozen=True)
class Section:
    """One paper: its claims, blocks of Markdown with our figures, and our choice at each point that it leaves open."""

    method: Method
    claims: Sequence[Claim]
    figures: Sequence[str]
    interpretations: Mapping[str, str]


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    with redirect_stdout(StringIO()) as text:
        print_table(headings, rows)
    return f"{_paragraph(caption)}\n\n{text.getvalue()}".strip()


def percents(shares: Iterable[float], digits: int = 0) -> str:
    return " / ".join(f"{100 * share:.{digits}f}" for share in shares)


def render(sections: Sequence[Section], skipped: Mapping[str, str]) -> str:
    counts = ([_link(s.method.title), *(sum(c.holds == key for c in s.claims) for key in VERDICTS)] for s in sections)
    blocks = ["# The four papers", table(OPENING, ["Claims", *map(str.capitalize, VERDICTS.values())], counts)]
    if skipped:
        blocks.append(table("Data left out of this run:", ("Data", "Why"), skipped.items()))
    for section in sections:
        claims = ((c.says, c.test, c.ours, f"**{VERDICTS[c.holds]}**") for c in section.claims)
        blocks += [
            f"## {section.method.title}",
            table(f"{section.method.citation}.", ("The paper says", "Our test", "Ours", "Verdict"), claims),
            *section.figures,
            table("", ("Where we had to interpret", "What we do"), section.interpretations.items()),
        ]
    return "\n\n".join(blocks) + "\n"


def _paragraph(text: str) -> str:
    return fill(text, 120, break_on_hyphens=False)


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"
