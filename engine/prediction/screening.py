"""Deciding which new samples can be called as they are. One odd sample does not block the rest."""

from typing import NoReturn

import numpy as np
import pandas as pd

from ..errors import InputError
from ..types import Array
from ..wording import counted, listing
from .guards import OtherStudyError, UsualRange, check_shift
from .matching import Matched, RequiredGenes, lacking_genes
from .reference import Reference


def screen(
    matched: Matched,
    reasons: Array,
    genes: pd.Index,
    needs: tuple[RequiredGenes, ...],
    usual: UsualRange,
    reference: Reference,
) -> Array:
    """The samples that can be called as they are. Each of the others gets its entry in `reasons`."""
    values = np.where(np.isinf(matched.values), np.nan, matched.values)
    reasons[:] = np.where(reasons == "", lacking_genes(values, genes, needs), reasons)
    if (reasons != "").all():
        _refuse_all(matched.names, reasons)
    even, sound = reference.scale.at_usual_depth(values), reasons == ""
    off = sound & usual.off_scale(even)
    if off[sound].all() or usual.has_moved(even[sound & ~off], reference.size):
        difference = usual.difference(values[sound])
        raise OtherStudyError(f"The new values are on another scale than the training data: {difference}")
    for row in np.flatnonzero(off):
        reasons[row] = f"Its values are on another scale: {usual.difference(values[[row]])}"
    check_shift(reference, values[sound & ~off])
    return values[sound & ~off]


def _refuse_all(names: pd.Index, reasons: Array) -> NoReturn:
    opening = (
        "The new sample cannot be called."
        if len(names) == 1
        else (f"None of the {counted(len(names), 'new sample')} can be called. Take {listing(names[:1])}:")
    )
    if not reasons[0].startswith("It lacks"):
        raise InputError(f"{opening} {reasons[0]}")
    raise OtherStudyError(
        f"{opening} {reasons[0]} Supply those genes, or align the samples on the genes that they have."
    )
