"""The report on one chosen model. A chapter that cannot be written says why, and holds up no other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.annotations import as_text, is_numeric
from ..data.catalogue import platform_name, row_noun
from ..design.design import FOLDED
from ..design.resolving import held_out_sides
from ..errors import InputError
from ..figures.results import roc_chart
from ..prediction.calling import Predictor
from ..prediction.guards import plain_reason
from ..report.document import Block, Blocks, Charts, Formula, Heading, Headline, Note, Report, Table, warning
from ..steps.panels import ForwardSelection
from ..steps.preprocess import Preprocessor
from ..types import Progress
from ..wording import counted, listing, percent
from .cohort import Cohort
from .headline import preparation_text
from .prediction import PERCENT, TYPICALITY
from .script import software
from .settings import SHARED

if TYPE_CHECKING:
    from .analysis import Analysis

_MOST_LEVELS = 12

_KINDS = {"linear": "linear intensities or ratios", "log": "already logged", "counts": "RNA-seq read counts"}
_SCALING = "Each gene was centred, and divided by its standard deviation plus the median of those of all genes."
SIGNATURE = (
    "The signature's genes were chosen from the best markers one at a time, each the one that most lowered the overlap "
    "of the classes, and were combined by linear discriminant analysis with a shrunken covariance."
)

_GENE_ROWS, _MARKER_ROWS = 25, 40
_MINOR_COLUMNS = ["Significant", "Moderated t", "Moderated F", "Mean log2 value"]

Chapter = Callable[["Analysis"], Blocks]


def cohort_table(cohort: Cohort) -> pd.DataFrame:
    """The analysed samples by class: their number, subjects, sides of a split, batches and covariates."""
    design, labels = cohort.design, cohort.labels
    groups = [*((str(name), labels == name) for name in sorted(labels.unique())), ("All classes", labels.notna())]
    columns = [_described(cohort, members) for _, members in groups]
    return pd.concat(columns, axis=1, keys=[name for name, _ in groups]).rename_axis(f"By {design.label}")


def _described(cohort: Cohort, members: pd.Series) -> pd.Series:
    design, rows = cohort.design, {"Samples": f"{members.sum():,}"}
    if (subjects := cohort.role("subject")) is not None:
        rows[f"Subjects ({design.subject})"] = f"{subjects[members].nunique() + subjects[members].isna().sum():,}"
    if design.is_single_split:
        for name, side in zip(("Training set", "Test set"), held_out_sides(cohort.data, design), strict=True):
            rows[name] = f"{side.iloc[cohort.rows][members].sum():,}"
    batch = {} if not design.batch else {design.batch: cohort.annotation(design.batch)}
    for title, column in (batch | dict(cohort.covariates.items())).items():
        rows |= _column_summary(str(title), column, members)
    return pd.Series(rows)


def _column_summary(title: str, column: pd.Series, members: pd.Series) -> dict[str, str]:
    own = column[members]
    if is_numeric(column):
        spread = f"{own.median():.4g} ({own.min():.4g} to {own.max():.4g})" if own.notna().any() else "–"
        rows = {f"{title}: median (range)": spread}
    elif column.nunique() > _MOST_LEVELS:
        rows = {f"{title}: different values": f"{own.nunique():,}"}
    else:
        rows = {f"{title}: {level}": f"{(own == level).sum():,}" for level in sorted(column.dropna().unique())}
    return rows | ({f"{title}: not known": f"{own.isna().sum():,}"} if column.isna().any() else {})


def exclusions(cohort: Cohort) -> pd.DataFrame:
    """Each reason for which samples are in neither training nor validation, with those samples."""
    data, design = cohort.data, cohort.design
    labels = as_text(data.samples[design.label])
    reasons = pd.Series("The only sample of its class", data.samples.index)
    is_selected = reasons.index.isin(cohort.samples.index)
    if design.holds_out_test_set:
        train, test = held_out_sides(data, design)
        reasons[~train & ~test] = "In neither set, or from a subject who is in the test set"
        is_selected &= train | test
        if design.scheme == "training":
            reasons[test] = "In the test set, which is held out and not scored"
    reasons[labels.isna()] = "No class is given"
    reasons[labels.isin(data.outsiders)] = "Belongs to none of the classes"
    reasons[labels.isin(design.without_classes)] = "Its class was left out by choice"
    reasons[labels.index.isin(design.without_samples)] = "Left out by choice"
    excluded = reasons[~is_selected]
    rows = [(reason, len(own), listing(own.index, 50, quoted=False)) for reason, own in excluded.groupby(excluded)]
    return pd.DataFrame(rows, columns=["Reason", "Samples", "Names"])


def data_text(analysis: Analysis) -> str:
    cohort, data, kind = analysis.cohort, analysis.data, analysis.overview.picture.kind
    noun, symbols = row_noun(data, kind), data.symbols[data.symbols != ""]
    source = f" [{data.source}]" if data.source not in ("", data.name) else ""
    count = f"{len(cohort.rows):,}" + (f" of the {len(data.samples):,}" if len(cohort.rows) < len(data.samples) else "")
    sizes = (f"{label} (n = {size})" for label, size in cohort.labels.value_counts().sort_index().items())
    platform = platform_name(data) or "RNA sequencing" * (kind == "counts")
    sentences = [
        f"We analysed {counted(len(data.genes), noun)} in {count} samples of {data.name}{source}: "
        f"{listing(sizes, 100, quoted=False)}.",
        f"Expression was measured with {platform}." if platform else "The files do not name the platform.",
    ]
    if noun != "gene" and len(symbols):
        sentences.append(
            f"{len(symbols):,} of the {noun}s have a symbol, and these stand for {counted(symbols.nunique(), 'gene')}."
        )
    if noun != "gene":
        sentences.append(f"Each {noun} was analysed on its own, and is what “gene” means elsewhere in this report.")
    return " ".join(sentences)


def preprocessing_steps(analysis: Analysis) -> list[str]:
    """What the final model does to the values before it classifies them, with the figures that it learned."""
    picture, predictor = analysis.overview.picture, analysis.prediction.predictor()
    first, missing = predictor.steps[0], f"{percent(picture.missing)} of them are" if picture.missing else "none is"
    sentences = [f"The values were taken as {_KINDS[picture.kind]}; {missing} missing."]
    if isinstance(first, ForwardSelection):
        batches = preparation_text(analysis.cohort.design, "log", first.corrector_ is not None)
        sentences += _signature_steps(first, predictor.genes, batches)
    elif isinstance(first, Preprocessor):
        sentences += [analysis.overview.preparation_text(), *_preprocessor_steps(first, picture.kind)]
    sentences.append("These figures are the final model's. Each fold learned its own, from its training samples alone.")
    return [sentence for sentence in sentences if sentence]


def _signature_steps(step: ForwardSelection, genes: pd.Index, batches: str) -> Iterator[str]:
    yield f"The model reads only {listing(genes, 100, quoted=False)}, so samples are not normalised over all genes."
    if step.has_reference_:
        yield (
            f"Each read count x became log2(x / r + {step.offset_:.4g}), where r is the count of {genes[0]}: of the "
            "most abundant genes, the one whose share of the library varied least."
        )
    elif step.offset_ is not None:
        yield _logging(step.offset_)
    yield batches
    yield f"{_SCALING} A missing value counts as the gene's centre."


def _logging(offset: float) -> str:
    return f"Each value x became log2(max(x, 0) + {offset:.4g})."


def _preprocessor_steps(step: Preprocessor, kind: str) -> Iterator[str]:
    rule = "with enough reads" if kind == "counts" else "measured in at least half of the training samples"
    yield (
        f"The {len(step.genes_):,} of {step.n_features_in_:,} genes {rule} were kept. A missing value counts as the "
        "gene's training median."
    )
    if not step.standardise:
        yield "The values were not scaled."
        return
    if step.offset_ is not None:
        yield _logging(step.offset_)
    if any(step.removed_shares_):
        yield "Samples were brought to a common mean and standard deviation."
        for measure, share in zip(("mean", "standard deviation"), step.removed_shares_, strict=True):
            if share < 1:
                yield f"The classes explain {percent(1 - share)} of the differences in {measure}; that share was kept."
    yield _SCALING


def model_text(analysis: Analysis) -> str:
    model, predictor = analysis.performance.model, analysis.prediction.predictor()
    method, settings = model.declaration, analysis.settings
    own = replace(method, settings=tuple(setting for setting in method.settings if setting.name not in SHARED))
    own_settings = own.describe(model.settings)
    preset = "the settings of its paper" if model.preset == "paper" else "ArrayLab's recommended settings"
    sentences = [
        f"The final model is {method.title} [{method.citation}], at {preset}"
        f"{', tuned by hand' * settings.is_tuned(method.name)}{f' ({own_settings})' * bool(own_settings)}.",
        *method.adjustments(settings.values(method.name), analysis.study.shape),
        f"It was trained on {counted(sum(predictor.provenance.class_sizes), 'sample')}.",
        _calls_sentence(predictor),
    ]
    if settings.is_tuned(method.name) or predictor.threshold != 0.5:
        sentences.append("What was tuned with the held-out results in view makes those results optimistic.")
    return " ".join(sentences)


def _calls_sentence(predictor: Predictor) -> str:
    if predictor.threshold == 0.5:
        return "It calls the likeliest class."
    return f"It calls {predictor.classes[predictor.positive]} from a probability of {percent(predictor.threshold)}."


def validation_text(analysis: Analysis) -> str:
    cohort, contest = analysis.cohort, analysis.comparison.contest
    seed = f", with folds drawn from seed {cohort.design.seed}" * (cohort.design.scheme in FOLDED)
    has_copies = not cohort.design.subject and len(np.unique(cohort.groups)) < len(cohort.rows)
    cited = (f"{title} [{model.declaration.citation}]" for title, model in contest.models.items())
    sentences = [
        f"It was assessed by {cohort.description}{seed}.",
        *["Near-duplicate samples were held out together."] * (has_copies and cohort.design.scheme in ("kfold", "loo")),
        "Every step that learns from data, the choice of genes included, was fitted on training samples only.",
        f"These classifiers were compared on the same held-out samples: {'; '.join(cited)}.",
        "Their settings are tabulated in this report; ArrayLab's recommended ones depart from the cited papers.",
        analysis.comparison.statistics_text(),
        "Sensitivity, specificity and predictive values have intervals of the same kind as the accuracy, and the ROC "
        "area has Newcombe's (Statistics in Medicine 25:559, 2006). Probabilities are a softmax of the model's scores, "
        "with a temperature fitted by cross-validation inside each training set.",
    ]
    return " ".join(sentences)


def external_text(analysis: Analysis) -> str:
    """Empty where no other study was called."""
    section = analysis.studies
    if not (tested := [test.test for test in section.external() if test.evaluation]):
        return ""
    text = (
        f"For external validation, the model was trained again on the {counted(len(section.genes.names), 'gene')} that "
        f"the studies share, and tested on {listing(tested, 100, quoted=False)}. Unusual samples were called too."
    )
    if not section.is_aligned:
        return f"{text} The test samples were used as they are, with no alignment."
    return (
        f"{text} Each test study was stated to hold more than one class, and was aligned without its labels: each gene "
        "was centred and scaled within that study, and a normal mixture of the scores estimated its class mix and gave "
        "the calls. Each call therefore depends on the other samples of its study."
    )


def signature(analysis: Analysis) -> Blocks:
    section = analysis.signature
    if section.model.method != analysis.performance.model.method:
        yield "This is a second, smaller model, for when only a few genes can be measured."
    size = counted(len(section.table), "gene")
    yield analysis.comparison.sentence(f"A signature of {size}, chosen afresh in each fold,", section.evaluation)
    yield from map(warning, section.cautions)
    yield Charts([section.curve_chart(), section.weights_chart()])
    table = _without_blank_columns(section.table)
    in_formula = [name for name in table if name.startswith("Weight for ")]
    yield Table("signature", table, ["Folds that chose it"], shown=table.drop(columns=in_formula))
    yield Formula(section.formula)
    yield section.instructions
    if analysis.performance.threshold:
        yield "The formula and the accuracy in this chapter are for the likeliest class, not for the chosen threshold."


def genes(analysis: Analysis) -> Blocks:
    yield from analysis.genes.chapter()
    yield Heading("Pathways")
    yield from analysis.genes.pathways.chapter()


def markers(analysis: Analysis) -> Blocks:
    yield (
        "Each class's best marker comes first, then each one's second best. The score is the class's distance from the "
        "mean of the classes, in standard deviations within classes."
    )
    yield Charts([analysis.comparison.marker_chart()])
    yield Table("markers", analysis.comparison.markers(), ["Folds that chose it"], most_rows=_MARKER_ROWS)


def _without_blank_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]


def write_report(analysis: Analysis, progress: Progress) -> Report:
    """Raises `InputError` if the data has no classes, or its validation can give no figure."""
    classes = analysis.study.classes.tolist()
    chapters = {}
    for done, (title, chapter) in enumerate(_CHAPTERS.items()):
        progress(done / len(_CHAPTERS))
        chapters[title] = _written(title, chapter, analysis)
    summary = _written("Summary", _summary, analysis)
    return Report(analysis.data.name, classes, summary, {title: own for title, own in chapters.items() if own})


def _written(title: str, chapter: Chapter, analysis: Analysis) -> list[Block]:
    blocks: list[Block] = []
    try:
        for block in chapter(analysis):
            blocks.append(block)
    except InputError as error:
        blocks.append(warning(f"“{title}” could not be completed. {plain_reason(error)}"))
    return blocks


def _summary(analysis: Analysis) -> Blocks:
    title, result = analysis.performance.model.declaration.title, analysis.performance.evaluation
    yield Headline({"Model": title, **analysis.comparison.figures(result)})
    yield analysis.comparison.sentence(title, result)
    with suppress(InputError):  # its own chapter says what is wrong
        yield from (test.sentence for test in analysis.studies.external())


def _cohort(analysis: Analysis) -> Blocks:
    overview, excluded = analysis.overview, exclusions(analysis.cohort)
    yield " ".join([data_text(analysis), *overview.roles.consequences()])
    yield Table("cohort", cohort_table(analysis.cohort))
    yield from map(Note, analysis.data.notes)
    yield Heading("Exclusions")
    yield Table("exclusions", excluded) if len(excluded) else "No sample was excluded."
    yield Heading("Checks")
    yield from (Note(f"{finding.title}. {finding.text}", finding.is_warning) for finding in overview.findings)
    yield "" if overview.findings else "The checks found nothing."
    yield Charts(overview.charts())


def _model(analysis: Analysis) -> Blocks:
    method = analysis.performance.model.declaration
    yield model_text(analysis)
    yield f"What {method.title} does: {method.summary}"
    yield Heading("Preprocessing")
    yield from preprocessing_steps(analysis)


def _performance(analysis: Analysis) -> Blocks:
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


def _external(analysis: Analysis) -> Blocks:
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


def _comparison(analysis: Analysis) -> Blocks:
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


def _held_out(analysis: Analysis) -> Blocks:
    table = analysis.performance.sample_table()
    repeats = " Repeats are averaged." * (len(analysis.performance.evaluation.truth) > len(table))
    yield f"Each sample's probabilities come from a model that was neither trained nor calibrated on it.{repeats}"
    yield Table("held-out-probabilities", table, list(table.columns[2:]))


def _predictions(analysis: Analysis) -> Blocks:
    if analysis.prediction.assignment.is_demonstration:
        return
    calls = analysis.prediction.calls()
    yield calls.verdict
    yield from map(Note, calls.notes)
    yield Charts([calls.chart(analysis.palette)])
    yield TYPICALITY
    yield Table("predictions", calls.table, PERCENT)


def _methods(analysis: Analysis) -> Blocks:
    yield data_text(analysis)
    with suppress(InputError):  # its own chapter says what is wrong
        yield " ".join([model_text(analysis), *preprocessing_steps(analysis)])
    yield validation_text(analysis)
    with suppress(InputError):
        yield external_text(analysis)
    yield SIGNATURE
    with suppress(InputError):
        yield analysis.genes.methods_text()
    yield f"The analysis used {software()}."


_CHAPTERS: dict[str, Chapter] = {
    "Cohort": _cohort,
    "Model": _model,
    "Performance": _performance,
    "External validation": _external,
    "Signature": signature,
    "Genes": genes,
    "Markers": markers,
    "Comparison": _comparison,
    "Held-out probabilities": _held_out,
    "Predictions": _predictions,
    "Methods": _methods,
}
