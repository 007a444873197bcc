"""Try the four papers' claims, and write the results for the pages and for the docs."""

from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from engine.analysis.teaching import PAPERS_FILE

from . import kalman, reliability, spectral_vq, wavelet_ann
from .page import claims_page, figures_page
from .sources import Sources

DOCS = Path(__file__).resolve().parents[2] / "docs"


def write_results(sources: Sources, papers_file: Path = PAPERS_FILE, docs: Path = DOCS) -> None:
    sections = []
    with threadpool_limits(1):
        for paper in (reliability, kalman, spectral_vq, wavelet_ann):
            sections.append(section := paper.section(sources))
            print(f"## {section.method.title}", *section.figures, *section.more, sep="\n\n", end="\n\n", flush=True)
    papers = {section.method.name: section.paper for section in sections}
    papers_file.write_bytes(msgspec.json.format(msgspec.json.encode(papers), indent=1) + b"\n")
    (docs / "measurements").mkdir(exist_ok=True)
    (docs / "papers.md").write_text(claims_page(papers), encoding="utf-8")
    (docs / "measurements" / "papers.md").write_text(figures_page(sections, sources.skipped), encoding="utf-8")


if __name__ == "__main__":
    write_results(Sources())
