"""The report: the chapters that a study can fill. One that cannot be written says why, and holds up no other."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.annotations import levels
from ..data.catalogue import platform_name, row_noun
from ..errors import InputError
from ..prediction.guards import plain_reason
from ..report.document import Block, Blocks, Headline, Report, warning
from ..types import Progress
from ..wording import counted
from .script import software
from .subtypes import SubtypeChoices

if TYPE_CHECKING:
    from .analysis import Analysis


def write_report(analysis: Analysis, progress: Progress) -> Report:
    """Raises `AmbiguousDesignError` while a question about the design is open."""
    analysis.cohort.require_answers()
    if _has_classifiers(analysis):
        with suppress(InputError):  # first, since it prepares each fold once for all the models that the chapters need
            _ = analysis.comparison.contest
    wanted, chapters = _chapters(analysis), {}
    for done, (title, chapter) in enumerate(wanted.items()):
        progress(done / len(wanted))
        if blocks := _written(title, chapter):
            chapters[title] = blocks
    label = analysis.cohort.design.label
    classes = levels(analysis.data.samples[label]) if label else []
    return Report(analysis.data.name, classes, list(summary(analysis)), chapters)


def summary(analysis: Analysis) -> Blocks:
    """What is compared, and the answer to each question that the study can be asked."""
    yield analysis.cohort.sentence
    with suppress(InputError):  # here and below, the chapter says what is wrong
        if _has_classifiers(analysis):
            yield from analysis.performance.summary()
        else:
            yield Headline(analysis.genes.numbers() if _compares_genes(analysis) else analysis.overview.numbers())
    for is_wanted, sentences in (
        (True, lambda: [analysis.overview.sentence()]),
        (_compares_genes(analysis), lambda: [analysis.genes.sentence]),
        (_compares_genes(analysis), lambda: [analysis.genes.pathways.sentence]),
        (analysis.survival.has_follow_up, lambda: [analysis.survival.risk.sentence]),
        (_seeks_subtypes(analysis), lambda: [analysis.subtypes.sentence]),
        (bool(analysis.other_studies), analysis.studies.summary),
    ):
        with suppress(InputError):
            yield from sentences() if is_wanted else ()
    if len(analysis.cohort.classes) > 1 and not _has_classifiers(analysis):
        yield "The groups are too small for an accuracy to mean anything, so no classifier is reported."


def _chapters(analysis: Analysis) -> dict[str, Callable[[], Blocks]]:
    chapters = {"Quality": analysis.overview.chapter, "Design": analysis.overview.design_chapter}
    if _compares_genes(analysis):
        chapters |= {"Genes": analysis.genes.chapter, "Pathways": analysis.genes.pathways.chapter}
    chapters["Survival"] = analysis.survival.chapter
    if _seeks_subtypes(analysis):
        chapters["Subtypes"] = analysis.subtypes.chapter
    if _has_classifiers(analysis):
        chapters |= {
            "Model": analysis.performance.model_chapter,
            "Performance": analysis.performance.chapter,
            "Signature": analysis.signature.chapter,
            "Markers": analysis.comparison.marker_chapter,
            "Comparison": analysis.comparison.chapter,
            "Held-out probabilities": analysis.performance.held_out_chapter,
        }
    if _has_classifiers(analysis) or analysis.survival.has_follow_up:
        chapters |= {"External validation": analysis.studies.chapter, "Predictions": analysis.prediction.chapter}
    return chapters | {"Methods": partial(_methods, analysis)}


def _compares_genes(analysis: Analysis) -> bool:
    return len(analysis.cohort.classes) > 1 or bool(analysis.cohort.trait)


def _has_classifiers(analysis: Analysis) -> bool:
    """A small study has them only if samples were brought to be called."""
    has_samples_to_call = analysis.new_samples is not None or bool(analysis.other_studies)
    return analysis.cohort.supports_classifiers or (has_samples_to_call and len(analysis.cohort.classes) > 1)


def _seeks_subtypes(analysis: Analysis) -> bool:
    label = analysis.cohort.design.label
    return not label or label in analysis.data.found_groups or analysis.settings.subtypes != SubtypeChoices()


def _written(title: str, chapter: Callable[[], Blocks]) -> list[Block]:
    blocks: list[Block] = []
    try:
        for block in chapter():
            blocks.append(block)
    except InputError as error:
        blocks.append(warning(f"“{title}” could not be completed. {plain_reason(error)}"))
    return blocks


def _methods(analysis: Analysis) -> Blocks:
    yield _data_text(analysis)
    sections: list[Any] = [*[analysis.genes] * _compares_genes(analysis), analysis.survival]
    sections += [analysis.subtypes] * _seeks_subtypes(analysis)
    if _has_classifiers(analysis):
        sections += [analysis.performance, analysis.comparison, analysis.signature, analysis.studies]
    for section in sections:
        with suppress(InputError):  # its own chapter says what is wrong
            yield section.methods_text()
    yield f"The analysis used {software()}."


def _data_text(analysis: Analysis) -> str:
    cohort, data, used = analysis.cohort, analysis.data, len(analysis.overview.rows)
    noun, symbols = row_noun(data, cohort.scale), data.symbols[data.symbols != ""]
    source = f" [{data.source}]" if data.source not in ("", data.name) else ""
    count = f"{used:,}" + (f" of the {len(data.samples):,}" if used < len(data.samples) else "")
    platform = platform_name(data) or "RNA sequencing" * (cohort.scale == "counts")
    sentences = [
        f"We analysed {counted(len(data.genes), noun)} in {count} samples of {data.name}{source}.",
        cohort.sentence,
        f"Expression was measured with {platform}." if platform else "The files do not name the platform.",
    ]
    if noun != "gene" and len(symbols):
        sentences.append(
            f"{len(symbols):,} of the {noun}s have a symbol, and these stand for {counted(symbols.nunique(), 'gene')}."
        )
    if noun != "gene":
        sentences.append(f"Each {noun} was analysed on its own, and is what “gene” means elsewhere in this report.")
    return " ".join(sentences)
