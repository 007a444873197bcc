"""The methods section of a paper, written from what was done."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data.technology import platform_name, row_noun
from ...prediction.calling import Predictor
from ...steps.preprocess import Preprocessor
from ...steps.signature import ForwardSelection
from ...wording import counted, listing, percent
from ..sections.all import Sections
from ..settings import SHARED

_KINDS = {"intensities": "linear intensities or ratios", "logs": "already logged", "counts": "RNA-seq read counts"}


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
    picture, first = analysis.overview.picture, analysis.prediction.predictor().steps[0]
    sentences = [f"The values were taken as {_KINDS[picture.kind]}; {percent(picture.missing)} of them are missing."]
    if isinstance(first, ForwardSelection):
        sentences.append("No gene outside the signature is used, so samples are not normalised over all genes.")
        sentences.append(analysis.signature.instructions)
    elif isinstance(first, Preprocessor):
        sentences += [analysis.overview.preparation_text(), *_preprocessor_steps(first)]
    sentences.append("These figures are the final model's. Each fold learned its own, from its training samples alone.")
    return [sentence for sentence in sentences if sentence]


def _preprocessor_steps(step: Preprocessor) -> Iterator[str]:
    yield (
        f"{len(step.genes_):,} of {step.n_features_in_:,} genes were kept, each measured in at least half of the "
        "training samples. A missing value was replaced by the gene's training median."
    )
    if not step.standardise:
        yield "The values were not scaled."
        return
    if step.offset_ is not None:
        yield f"Each value x became log2(max(x, 0) + {step.offset_:.4g})."
    if any(step.removed_shares_):
        yield "Samples were brought to a common mean and standard deviation."
        for measure, share in zip(("mean", "standard deviation"), step.removed_shares_, strict=True):
            if share < 1:
                yield f"The classes explain {percent(1 - share)} of the differences in {measure}, and that was kept."
    yield "Each gene was centred, and divided by its standard deviation plus the median of those of all genes."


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
    seed = f", with folds drawn from seed {cohort.design.seed}" * (
        cohort.design.scheme not in ("loo", "split", "cohort")
    )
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
