"""What a targets file says of each array: which RNA is the reference, and which annotation holds the classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import pandas as pd

from ..data.annotations import Role
from ..data.names import bare, can_name_a_sample, is_class
from ..errors import InputError
from ..reading.scans.targets import dye_columns
from ..wording import listing

SAMPLE, REFERENCE, DYE, KIND = "sample RNA", "reference RNA", "sample dye", "sample type"

_USUAL_REFERENCE = re.compile(r"\b(ref|reference|control|ctrl|wild ?type|wt|pool|normal|healthy|untreated|pre)\b")
_DYE_WORDS = re.compile(r"cy[35]|red|green|(dye)?(swap|flip)(ped)?|reversed?|rev|forward|fwd|straight|normal")
_REPLICATE_NUMBER = re.compile(r"[ _.-]*(?:rep(?:licate)?[ _.-]*)?\d+$", re.I)
_WORD = re.compile(r"[^\W\d_]+|\d+|[+−]")


def rna_pairs(targets: pd.DataFrame) -> list[tuple[str, str]]:
    """The RNA in Cy3 and in Cy5 of each row, with one spelling for each; none if the dyes have no columns."""
    columns = dye_columns(list(targets.columns))
    if not all(columns):
        return []
    cells = targets[list(columns)].fillna("").astype(str).to_numpy()
    spelling = {_folded(rna): rna for rna in reversed(cells.ravel())}
    return [(spelling[_folded(green)], spelling[_folded(red)]) for green, red in cells]


def _folded(rna: str) -> str:
    """The same text for every way of typing one name, such as "Wild type" and "wild  type"."""
    return " ".join(unicodedata.normalize("NFKC", rna).casefold().split())


def _kind(rna: str, partner: str) -> str:
    """What sets an RNA apart from the other on its array: "normal" for normal_1 beside tumour_1 or tumour_2."""
    words, others = (_WORD.findall(_folded(name)) for name in (rna, partner))
    own = [word for word in words if word not in others] or words
    return " ".join([word for word in own if not word.isdigit()] or own)


def reference_is_red(pairs: Sequence[tuple[str, str]], reference: str | None) -> list[bool]:
    """For each array, whether its reference is in Cy5. RNAs of one kind are all on the same side of their ratios."""
    counts = Counter(rna for pair in pairs for rna in pair)
    if reference is not None and reference not in counts:
        raise InputError(f"The targets file has no RNA named “{reference}”. It has {listing(counts, 12)}.")
    sides = [(rna, _kind(rna, partner)) for pair in pairs for rna, partner in (pair, pair[::-1])]
    members: dict[str, list[str]] = {}
    for rna, kind in sides:
        members.setdefault(kind, []).append(rna)

    def claim(kind: str) -> tuple[bool, int, bool]:
        return (
            reference in members[kind],
            max(counts[rna] for rna in members[kind]),
            bool(_USUAL_REFERENCE.search(kind)),
        )

    kinds, rnas = sorted(members, key=claim, reverse=True), list(counts)
    ranks = [(rna != reference, kinds.index(kind), rnas.index(rna)) for rna, kind in sides]
    return [red < green for green, red in zip(ranks[::2], ranks[1::2], strict=True)]


def describe_arrays(pairs: Sequence[tuple[str, str]], turned: Sequence[bool]) -> pd.DataFrame:
    """Each array's sample, its reference and the sample's dye; and the sample's type, where numbers hide that."""
    oriented = [pair if is_turned else pair[::-1] for pair, is_turned in zip(pairs, turned, strict=True)]
    table = pd.DataFrame(oriented, columns=[SAMPLE, REFERENCE], dtype="str")
    table[DYE] = ["Cy3" if is_turned else "Cy5" for is_turned in turned]
    kinds = table[SAMPLE].str.replace(_REPLICATE_NUMBER, "", regex=True)
    return table.assign(**{KIND: kinds}) if 1 < kinds.nunique() < table[SAMPLE].nunique() else table


def class_column(samples: pd.DataFrame) -> str | None:
    """The annotation that tells biological groups apart, if there is one."""
    technical = _technical_roles(samples)
    grouping = [name for name in samples if name not in technical and 1 < samples[name].nunique() < len(samples)]
    if SAMPLE in grouping and samples[REFERENCE].nunique() > 1 and _differ_only_in_numbers(samples[SAMPLE]):
        grouping.remove(SAMPLE)  # pairs, such as each patient's tumour against their normal tissue
    stated = (name for name in grouping if is_class(name) and name != KIND)
    from_rna = (name for name in (KIND, SAMPLE) if name in grouping)
    return next(chain(stated, from_rna, filter(can_name_a_sample, grouping)), None)


def _differ_only_in_numbers(names: pd.Series) -> bool:
    return names.str.replace(r"\d+", "", regex=True).nunique() == 1


def roles_without_classes(samples: pd.DataFrame) -> dict[str, Role]:
    """The roles of arrays that are all of one kind. Declaring them keeps the dye from being guessed as the class."""
    roles = _technical_roles(samples)
    if SAMPLE in samples:
        roles[SAMPLE] = "class" if samples[SAMPLE].nunique() == 1 else "subject"
    return roles


def _technical_roles(samples: pd.DataFrame) -> dict[str, Role]:
    """The annotations that tell only the dye, and limma's `Label`, which names what is on the array."""
    cells = {name: samples[name].dropna().map(bare) for name in samples}
    dyes = (name for name, own in cells.items() if own.nunique() > 1 and all(map(_DYE_WORDS.fullmatch, own)))
    roles: dict[str, Role] = dict.fromkeys(dyes, "batch")
    return roles | {name: "subject" for name in samples if bare(name) == "label"}
