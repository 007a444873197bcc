"""Regenerate docs/papers.md."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from . import kalman, reliability, spectral_vq, wavelet_ann
from .page import render
from .sources import Sources

PAGE = Path(__file__).resolve().parents[2] / "docs" / "papers.md"


def write_page(path: Path, sources: Sources) -> None:
    sections = []
    with threadpool_limits(1):
        for paper in (reliability, kalman, spectral_vq, wavelet_ann):
            sections.append(paper.section(sources))
            print(f"{sections[-1].method.title}: done", flush=True)
    path.write_text(render(sections, sources.skipped), encoding="utf-8")


if __name__ == "__main__":
    write_page(PAGE, Sources())
