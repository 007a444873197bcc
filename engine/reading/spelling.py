"""Labels that were typed in several ways, such as "Tumor" and "tumor", as one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ..data.expression import ExpressionData
from ..wording import listing

_GENOTYPE = re.compile(r"(([a-z])\2)+")


def folded(label: str) -> str:
    """A label without its case, spacing and final full stop. In a genotype such as "Aa" the case is the meaning."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".")
    return plain if _GENOTYPE.fullmatch(plain.casefold()) else plain.casefold()


def respellings(labels: Iterable[str]) -> dict[str, str]:
    """For each rarer way to write a label, the commonest."""
    usual: dict[str, str] = {}
    spellings = {label: usual.setdefault(folded(label), label) for label, _ in Counter(labels).most_common()}
    return {label: spelling for label, spelling in spellings.items() if label != spelling}


def with_one_spelling(data: ExpressionData) -> ExpressionData:
    """The data with each annotation's labels spelled alike, and a note of what changed."""
    changes = {
        title: found for title, column in data.samples.items() if (found := respellings(column.dropna().astype(str)))
    }
    if not changes:
        return data
    notes = [
        f"In “{title}”, labels that differ only in case, spacing or a full stop were merged: "
        f"{listing(list(found))} into {listing(list(dict.fromkeys(found.values())))}."
        for title, found in changes.items()
    ]
    return replace(data, samples=data.samples.replace(changes), notes=(*data.notes, *notes))
