"""The report on one chosen model. A chapter that cannot be written says why, and holds up no other."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from ...errors import InputError
from ...figures.results import roc_chart
from ...prediction.guards import plain_reason
from ...report.blocks import Block, Blocks, Charts, Heading, Headline, Note, Report, Table, warning
from ...types import Progress
from ..calls import PERCENT, TYPICALITY
from ..sections.all import Sections
from ..versions import software
from . import gene_chapters, methods_text
from .cohort_tables import cohort_table, exclusions

Chapter = Callable[[Sections], Blocks]


def write_report(analysis: Sections, progress: Progress) -> Report:
    """Raises `InputError` if the data has no classes, or its validation can give no figure."""
    classes = analysis.study.classes.tolist()
    chapters = {}
    for done, (title, chapter) in enumerate(_CHAPTERS.items()):
        progress(done / len(_CHAPTERS))
        chapters[title] = _written(title, chapter, analysis)
    summary = _written("Summary", _summary, analysis)
    return Report(analysis.data.name, classes, summary, {title: own for title, own in chapters.items() if own})


def _written(title: str, chapter: Chapter, analysis: Sections) -> list[Block]:
    blocks: list[Block] = []
    try:
        for block in chapter(analysis):
            blocks.append(block)
    except InputError as error:
        blocks.append(warning(f"“{title}” could not be completed. {plain_reason(error)}"))
    return blocks


def _summary(analysis: Sections) -> Blocks:
    title, result = analysis.performance.model.declaration.title, analysis.performance.evaluation
    yield Headline({"Model": title, **analysis.comparison.figures(result)})
    yield analysis.comparison.sentence(title, result)
    with suppress(InputError):  # its own chapter says what is wrong
        yield from (test.sentence for test in analysis.studies.external())


def _cohort(analysis: Sections) -> Blocks:
    overview, excluded = analysis.overview, exclusions(analysis.cohort)
    yield " ".join([methods_text.data_text(analysis), *overview.roles.consequences()])
    yield Table("cohort", cohort_table(analysis.cohort))
    yield from map(Note, analysis.data.notes)
    yield Heading("Exclusions")
    yield Table("exclusions", excluded) if len(excluded) else "No sample was excluded."
    yield Heading("Checks")
    yield from (Note(f"{finding.title}. {finding.text}", finding.is_warning) for finding in overview.findings)
    yield "" if overview.findings else "The checks found nothing."
    yield Charts(overview.charts())


def _model(analysis: Sections) -> Blocks:
    method = analysis.performance.model.declaration
    yield methods_text.model_text(analysis)
    yield f"What {method.title} does: {method.summary}"
    yield Heading("Preprocessing")
    yield from methods_text.preprocessing_steps(analysis)


def _performance(analysis: Sections) -> Blocks:
    section = analysis.performance
    if section.evaluation.is_confounded:
        yield warning("Class and batch cannot be told apart, so all of these figures may reflect the batch alone.")
    yield section.threshold_sentence() if section.positive else "Each class is measured against all the others."
    yield _measures_table("performance", section.measures())
    within = " With batches, the figures are measured within them." * (section.evaluation.batches is not None)
    yield f"In brackets are 95% intervals. Predictive values hold only for this study's mix of classes.{within}"
    yield Charts(section.charts())
    yield Heading("Calibration")
    yield section.calibration_sentence()
    yield Charts([section.calibration_chart()])


def _measures_table(name: str, measures: pd.DataFrame) -> Table:
    """Shown with a row for each class, and for each measure a column such as "91% (80–96%)"."""

    def cell(row: pd.Series) -> str | None:
        template = "{0:.2f} ({1:.2f}–{2:.2f})" if row.name[1] == "ROC area" else "{0:.0%} ({3:.0f}–{2:.0%})"
        return None if row.isna().any() else template.format(*row, 100 * row["95% low"])

    shown = measures.apply(cell, axis=1).unstack(sort=False).rename_axis(columns=None)
    return Table(name, measures.reset_index(), shown=shown)


def _external(analysis: Sections) -> Blocks:
    section = analysis.studies
    if not analysis.other_studies:
        yield "No other study was given. Until the model is tested on one, its accuracy elsewhere is not known."
        return
    yield from map(warning, section.problems)
    if len(section.names) < 2:
        return
    yield f"{section.genes.sentence} The model was trained again on those genes, at the same settings."
    for number, test in enumerate(section.external(), 1):
        yield Heading(test.test)
        yield test.sentence if test.evaluation else warning(test.sentence)
        if result := test.evaluation:
            yield Headline(test.figures)
            yield _measures_table(f"external-{number}-performance", analysis.performance.measures(result))
            yield Charts([test.confusion_chart(), roc_chart(result, analysis.palette)])
            yield Table(f"external-{number}-calls", test.table, PERCENT, most_rows=10)
    yield Heading("The studies side by side")
    yield Charts([section.table_chart()])
    yield Charts(section.alignment_charts())


def _comparison(analysis: Sections) -> Blocks:
    section = analysis.comparison
    yield f"{section.headline()[1]} The highest of several scores is a little optimistic."
    yield from map(warning, section.failure_notes())
    yield Charts([section.leaderboard_chart()])
    table = section.leaderboard_table().drop(columns="Seconds")
    yield Table("leaderboard", table, [name for name in table if name not in ("ROC area", "p against the best")])
    yield section.error_sentence()
    yield Heading("Settings")
    yield Table("settings", section.settings_table())
    yield from section.adjustments()


def _held_out(analysis: Sections) -> Blocks:
    table = analysis.performance.sample_table()
    repeats = " Repeats are averaged." * (len(analysis.performance.evaluation.truth) > len(table))
    yield f"Each sample's probabilities come from a model that was neither trained nor calibrated on it.{repeats}"
    yield Table("held-out-probabilities", table, list(table.columns[2:]))


def _predictions(analysis: Sections) -> Blocks:
    if analysis.prediction.assignment.is_demonstration:
        return
    calls = analysis.prediction.calls()
    yield calls.verdict
    yield from map(Note, calls.notes)
    yield Charts([calls.chart(analysis.palette)])
    yield TYPICALITY
    yield Table("predictions", calls.table, PERCENT)


def _methods(analysis: Sections) -> Blocks:
    yield methods_text.data_text(analysis)
    with suppress(InputError):  # its own chapter says what is wrong
        yield " ".join([methods_text.model_text(analysis), *methods_text.preprocessing_steps(analysis)])
    yield methods_text.validation_text(analysis)
    with suppress(InputError):
        yield methods_text.external_text(analysis)
    yield methods_text.SIGNATURE
    with suppress(InputError):
        yield analysis.genes.method
    yield f"The analysis used {software()}."


_CHAPTERS: dict[str, Chapter] = {
    "Cohort": _cohort,
    "Model": _model,
    "Performance": _performance,
    "External validation": _external,
    "Signature": gene_chapters.signature,
    "Genes": gene_chapters.genes,
    "Markers": gene_chapters.markers,
    "Comparison": _comparison,
    "Held-out probabilities": _held_out,
    "Predictions": _predictions,
    "Methods": _methods,
}
