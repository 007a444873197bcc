"""Several studies in one table, for training on them together and for picturing them."""

from collections.abc import Sequence

import numpy as np

from ..types import Array
from .alignment import align_mixed
from .reference import Reference, evened, filled, fit_log_scale, padded, summarise

_GENES_PICTURED = 2000


def pooled_logs(studies: Sequence[tuple[Array, Array, str]]) -> Array:
    """Labelled studies on the same genes, each as values, labels and scale, put on the log scale of the first.

    Each is shifted until the classes that it shares with the studies before it lie where they do there, on average.
    So neither another class mix nor another set of classes is taken for a study's effect.
    """
    references, parts = [summarise(*study) for study in studies], []
    places: dict[str, Array] = {}
    for own, (values, labels, _) in zip(references, studies, strict=True):
        units = padded(own.spreads)
        means = dict(zip(np.unique(labels), own.effects / units, strict=True))
        shift = np.mean([places[name] - mean for name, mean in means.items() if name in places] or [0], axis=0)
        places = {name: mean + shift for name, mean in means.items()} | places
        parts.append(own.deviations(values) / units + shift)
    return references[0].centres + np.vstack(parts) * padded(references[0].spreads)


def before_and_after(reference: Reference, first: Array, others: Sequence[Array]) -> tuple[Array, Array]:
    """All the samples, on the genes that vary most in the `first` study: only logged and evened, and then aligned."""
    genes = np.argsort(-reference.spreads, kind="stable")[:_GENES_PICTURED]
    logs, own = [fit_log_scale(values, "auto").logs(values) for values in others], reference.deviations(first)
    even = (evened(filled(part), reference.sample_level, reference.sample_spread) - reference.centres for part in logs)
    aligned = (align_mixed(reference, part).plain for part in logs)
    before, after = (np.vstack([part[:, genes] for part in (own, *parts)]) for parts in (even, aligned))
    return before, after
