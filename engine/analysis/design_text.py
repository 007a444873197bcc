"""What the study's design adds to the methods section of a paper."""

from ..steps.counts import MIN_READS, PRIOR_COUNT
from .cohort import Cohort
from .design import Design


def preparation_text(design: Design, kind: str, correct_batches: bool) -> str:
    """How counts and batches were dealt with; empty if there are neither."""
    sentences = []
    if kind == "counts":
        sentences.append(
            f"In each training fold, genes were kept if they had about {MIN_READS} reads in most of as many samples as "
            "the smallest class has (Chen et al., F1000Research 5:1438, 2016). Libraries were sized by TMM against the "
            "mean training sample (Robinson and Oshlack, Genome Biology 11:R25, 2010), and counts were turned into "
            f"log2 counts per million with a prior count of {PRIOR_COUNT}. Where the training classes differed in "
            "depth (F-test, p < 0.01), libraries were first thinned at random to a common depth."
        )
    if design.batch and correct_batches:
        sentences.append(
            f"The effects of “{design.batch}” were estimated in each training fold by ComBat, with the class in the "
            "model (Johnson et al., Biostatistics 8:118, 2007), and were removed without using any sample's own label."
        )
    return " ".join(sentences)


def statistics_text(cohort: Cohort) -> str:
    """The measure, its interval and the paired test."""
    sentences = ["Performance is the balanced accuracy of the pooled held-out calls."]
    if batch := cohort.design.batch:
        sentences.append(
            f"It was measured within each batch (“{batch}”) that held two classes or more, and averaged over those "
            "batches with weights in proportion to their precision, so that a rule that knows only the batch scores "
            "chance."
        )
    if len(cohort.study.folds) > 1:
        sentences += [
            "Its 95% interval is Wilson's, on half the effective number of samples, as folds share training samples.",
            "Each method was compared with the best by a modified McNemar test, weighted as the accuracy is, whose "
            "variance is widened for the training samples that folds share, with Holm's correction.",
        ]
    else:
        sentences += [
            "Its 95% interval is Clopper and Pearson's, on the effective number of test samples.",
            "Each method was compared with the best by McNemar's exact test, weighted as the accuracy is, with Holm's "
            "correction.",
        ]
    return " ".join(sentences)
