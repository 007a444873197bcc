"""The methods section of a paper, written from what was done."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data.technology import platform_name, row_noun
from ...prediction.calling import Predictor
from ...steps.preprocess import Preprocessor
from ...steps.signature import ForwardSelection
from ...wording import counted, listing, percent
from ..design import FOLDED
from ..design_text import preparation_text
from ..sections.all import Sections
from ..settings import SHARED

_KINDS = {"intensities": "linear intensities or ratios", "logs": "already logged", "counts": "RNA-seq read counts"}
_SCALING = "Each gene was centred, and divided by its standard deviation plus the median of those of all genes."
SIGNATURE = (
    "The signature's genes were chosen from the best markers one at a time, each the one that most lowered the overlap "
    "of the classes, and were combined by linear discriminant analysis with a shrunken covariance."
)


def data_text(analysis: Sections) -> str:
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


def preprocessing_steps(analysis: Sections) -> list[str]:
    """What the final model does to the values before it classifies them, with the figures that it learned."""
    picture, predictor = analysis.overview.picture, analysis.prediction.predictor()
    first, missing = predictor.steps[0], f"{percent(picture.missing)} of them are" if picture.missing else "none is"
    sentences = [f"The values were taken as {_KINDS[picture.kind]}; {missing} missing."]
    if isinstance(first, ForwardSelection):
        batches = preparation_text(analysis.cohort.design, "logs", first.corrector_ is not None)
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


def model_text(analysis: Sections) -> str:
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


def validation_text(analysis: Sections) -> str:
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


def external_text(analysis: Sections) -> str:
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
