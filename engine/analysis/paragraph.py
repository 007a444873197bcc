"""The methods paragraph of a paper, written from what was done."""

from collections.abc import Iterable

import numpy as np

from ..methods.model import Model
from .cohort import Cohort
from .versions import software

_FOLD_STATISTICS = (
    "Its 95% interval is Wilson's, on half the effective number of samples, since folds share training samples. "
    "Methods were compared by a conservative form of the corrected resampled t-test "
    "(Nadeau and Bengio, Machine Learning 52:239, 2003)"
)
_SPLIT_STATISTICS = (
    "Its 95% interval is Clopper and Pearson's, on the effective number of test samples. "
    "Methods were compared by McNemar's exact test, weighted by class"
)


def methods_paragraph(cohort: Cohort, models: Iterable[Model]) -> str:
    """The data, the classifiers with their sources, the validation with its seed, the statistics and the software."""
    cited = (f"{model.declaration.title} [{model.declaration.citation}]" for model in models)
    return " ".join(
        [
            _data_sentence(cohort),
            f"These classifiers were compared: {'; '.join(cited)}.",
            "Their settings are tabulated in this report; ArrayLab's recommended ones depart from the cited papers.",
            *_validation_sentences(cohort),
            "Imputation, scaling, marker selection and filtering, where used, were fitted on training samples only.",
            "Performance is the balanced accuracy of the pooled held-out calls.",
            f"{_FOLD_STATISTICS if len(cohort.study.folds) > 1 else _SPLIT_STATISTICS}, with Holm's correction.",
            f"The analysis used {software()}.",
        ]
    )


def _data_sentence(cohort: Cohort) -> str:
    data, sizes = cohort.data, cohort.labels.value_counts().sort_index()
    source = f" [{data.source}]" if data.source not in ("", data.name) else ""
    count = f"{len(cohort.rows):,}" + (f" of the {len(data.samples):,}" if len(cohort.rows) < len(data.samples) else "")
    classes = ", ".join(f"{label} (n = {size})" for label, size in sizes.items())
    return f"We analysed {len(data.genes):,} genes in {count} samples of {data.name}{source}: {classes}."


def _validation_sentences(cohort: Cohort) -> list[str]:
    design = cohort.design
    seed = f", with folds drawn from seed {design.seed}" if design.scheme in ("kfold", "grouped") else ""
    sentences = [f"All were assessed on the same held-out samples, by {cohort.description}{seed}."]
    if design.scheme in ("kfold", "loo") and len(np.unique(cohort.groups)) < len(cohort.rows):
        sentences.append("Near-duplicate samples were held out together.")
    return sentences
