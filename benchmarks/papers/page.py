"""What each paper contributes to the docs, and its Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from textwrap import fill
from typing import Any

from engine.analysis.settings import DECLARED
from engine.analysis.teaching import VERDICTS, Paper
from engine.declaration import Method

from ..timing import print_table

OPENING = (
    "To check a paper's claim yourself, open its page, choose **The paper**, and press the button under the claim: "
    "that sets up the data, split and settings. A claim that fails here may still hold for the authors' code and data, "
    "so each section lists where we had to interpret. The [figures behind the verdicts](measurements/papers.md) are "
    "apart."
)
MEASURED = (
    "`python -m benchmarks.papers` measures these under the Paper presets, prints further tables, and writes "
    "[the claims](../papers.md) for the docs and the pages."
)


@dataclass(frozen=True)
class Section:
    """One paper, with tables in Markdown: the `figures` that the docs keep, and `more` that are only printed."""

    method: Method
    paper: Paper
    figures: Sequence[str] = ()
    more: Sequence[str] = ()


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    with redirect_stdout(StringIO()) as text:
        print_table(headings, rows)
    return f"{_paragraph(caption)}\n\n{text.getvalue()}".strip()


def percents(shares: Iterable[float], digits: int = 0) -> str:
    return " / ".join(f"{100 * share:.{digits}f}" for share in shares)


def claims_page(papers: Mapping[str, Paper]) -> str:
    """From what the pages show, by the name of the method."""
    blocks = ["# The four papers", _paragraph(OPENING)]
    for name, paper in papers.items():
        claims = ((c.says, c.test, c.ours, f"**{VERDICTS[c.holds]}**") for c in paper.claims)
        choices = (_paragraph(f"- **{subject}.** {own}", "  ") for subject, own in paper.interpretations.items())
        blocks += [
            f"## {DECLARED[name].title}",
            _paragraph(paper.reference),
            table(paper.trial, ("The paper says", "Our test", "Our result", "Verdict"), claims),
            "\n".join(choices),
        ]
    return "\n\n".join(blocks) + "\n"


def figures_page(sections: Sequence[Section], skipped: Mapping[str, str]) -> str:
    blocks = ["# Measurements for the four papers", _paragraph(MEASURED)]
    if skipped:
        blocks.append(table("Data left out of this run:", ("Data", "Why"), skipped.items()))
    for section in sections:
        blocks += [f"## {section.method.title}", *section.figures] if section.figures else []
    return "\n\n".join(blocks) + "\n"


def _paragraph(text: str, indent: str = "") -> str:
    return fill(text, 120, break_on_hyphens=False, subsequent_indent=indent)
