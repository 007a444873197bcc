"""The numbers and words with which any page or report opens on an evaluation."""

import numpy as np

from ..evaluation.evaluate import Evaluation
from ..evaluation.significance import interval
from ..wording import percent
from .cohort import Cohort

Numbers = dict[str, str | tuple[str, str]]
"""Each figure by its label, as its value and an explanation. The first is the one to lead with."""
_FOUND = (
    "These groups were found in the same values, so a high figure is to be expected. It shows that they can be "
    "assigned again, not that they are real."
)


def accuracy_numbers(result: Evaluation, cohort: Cohort) -> Numbers:
    low, high = interval(result)
    if cohort.has_found_groups:
        return {
            "Agreement": (percent(result.balanced_accuracy), _FOUND),
            "Disagreements": (f"{result.errors} of {len(result.truth)}", "Held-out calls for another group."),
        }
    numbers: Numbers = {
        "Balanced accuracy": (percent(result.balanced_accuracy), "The mean of each class's share of right calls."),
        "95% interval": (f"{100 * low:.0f}–{high:.0%}", "Where the accuracy on many new samples probably lies."),
        "Errors": (f"{result.errors} of {len(result.truth)}", "Wrong calls on held-out samples, over all repeats."),
        "Chance": (percent(result.chance), "The balanced accuracy of guessing."),
    }
    if result.batch_alone is None:
        return numbers
    within = "The balanced accuracy within batches, where a rule that knows only the batch scores chance."
    plain = (percent(result.plain_accuracy), "The usual balanced accuracy, which counts batch effects as signal.")
    alone = (percent(result.batch_alone), "What a rule that knows only each sample's batch scores, ignoring batches.")
    if result.is_confounded:
        return {"Within batches": ("No figure", within), "Ignoring batches": plain, "Batch alone": alone}
    return {
        "Within batches": (percent(result.balanced_accuracy), f"{within} That is {percent(result.chance)} here."),
        "95% interval": numbers["95% interval"],
        "Ignoring batches": plain,
        "Batch alone": alone,
    }


def accuracy_sentence(title: str, result: Evaluation, cohort: Cohort) -> str:
    if result.is_confounded:
        return batch_sentence(result, cohort)
    right = len(result.truth) - result.errors
    if cohort.has_found_groups:
        return f"{title} agrees with the groups in {right} of {len(result.truth)} held-out calls. {_FOUND}"
    sentence = f"{title} gets {right} of {len(result.truth)} held-out calls right in {cohort.description}."
    if result.batches is not None:
        return f"{sentence} {batch_sentence(result, cohort)}"
    mistakes = result.confusion * ~np.eye(len(result.classes), dtype=bool)
    if mistakes.max() < 2:
        return sentence
    true, called = result.classes[list(np.unravel_index(mistakes.argmax(), mistakes.shape))]
    return f"{sentence} Most often it takes {true} for {called}."


def batch_sentence(result: Evaluation, cohort: Cohort) -> str:
    """How the batches bear on an accuracy; empty if there are none."""
    if result.batch_alone is None:
        return ""
    batch = f"“{cohort.design.batch}”"
    if result.is_confounded:
        return (
            f"Class and batch cannot be told apart: no {batch} holds two classes among the tested samples, so the "
            f"{percent(result.plain_accuracy)} may all be a batch effect. If {batch} is no batch, change the design "
            "on the Data page."
        )
    sentence = (
        f"Batch alone scores {percent(result.batch_alone)}. Within each {batch}, where accuracy is measured, chance "
        f"is {percent(result.chance)}."
    )
    counted, tested = (len(np.unique(rows)) for rows in (result.samples[result.weights > 0], result.samples))
    if counted < tested:
        sentence += f" Only {counted} of the {tested} samples are in batches with two classes or more."
    return sentence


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
