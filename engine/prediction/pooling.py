"""Several studies in one table, for training on them together and for picturing them."""

from collections.abc import Sequence

import numpy as np

from ..types import Array
from .alignment import align_mixed
from .reference import Reference, evened, filled, fit_log_scale, padded, summarise

_GENES_PICTURED = 2000


def pooled_logs(studies: Sequence[tuple[Array, Array, str]]) -> Array:
    """Labelled studies on the same genes, each as values, labels and scale, put on the log scale of the first.

    Each is centred on the mean of its class means, so that a different class mix is not taken for a study's effect.
    """
    references = [summarise(*study) for study in studies]
    parts = [own.deviations(study[0]) / padded(own.spreads) for own, study in zip(references, studies, strict=True)]
    return references[0].centres + np.vstack(parts) * padded(references[0].spreads)


def before_and_after(reference: Reference, first: Array, others: Sequence[Array]) -> tuple[Array, Array]:
    """All the samples, on the genes that vary most in the `first` study: only logged and evened, and then aligned."""
    genes = np.argsort(-reference.spreads, kind="stable")[:_GENES_PICTURED]
    logs, own = [fit_log_scale(values, "auto").logs(values) for values in others], reference.deviations(first)
    even = (evened(filled(part), reference.sample_level, reference.sample_spread) - reference.centres for part in logs)
    aligned = (align_mixed(reference, part).plain for part in logs)
    before, after = (np.vstack([part[:, genes] for part in (own, *parts)]) for parts in (even, aligned))
    return before, after
