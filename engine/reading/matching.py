"""Finding each sample's rows in a sample sheet, although programs and people write its name in different ways."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..data import names
from .tables.dialect import whole

Matches = dict[int, list[int]]
"""The places of the rows that name each sample, by the sample's place."""

_Words = tuple[str, ...]
_ENDINGS = re.compile(
    r"(aligned\.(out|sorted|totr)|readspergene\.).*|(\.(cel|txt|gpr|bam|sam|idat|fastq|fq|gz|counts?|tsv|csv))+$"
)


def match_exactly(samples: Sequence[str], cells: Sequence[str]) -> Matches:
    """A sheet that repeats a name as often as the matrix does is matched in order, as "A" and "A (2)"."""
    wanted, numbered = set(samples), names.distinct(cells, "\n")
    exhausted = {cell for cell, name in zip(cells, numbered, strict=True) if name not in wanted}
    keys = [cell if cell in exhausted else name for cell, name in zip(cells, numbered, strict=True)]
    return _join([[sample] for sample in samples], keys)


def match_loosely(samples: Sequence[str], cells: Sequence[str]) -> Matches:
    """Without case, punctuation, leading zeros and file endings, unless that makes two samples alike."""
    keys = list(map(_words, samples))
    counts = Counter(keys)
    found = _join([[key] if counts[key] == 1 else [] for key in keys], list(map(_words, cells)))
    return found | match_exactly(samples, cells)


def match_by_part(samples: Sequence[str], cells: Sequence[str]) -> Matches:
    """One name is part of the other: "wt_1" of "aligned/wt_1.bam", or a patient's barcode of a sample's."""
    sample_keys, cell_keys = list(map(_words, samples)), list(map(_words, cells))
    within_samples = _join([list(_parts(key)) for key in sample_keys], cell_keys)
    within_cells: Matches = defaultdict(list)
    for row, named in _join([list(_parts(key)) for key in cell_keys], sample_keys).items():
        if len(named) == 1:
            within_cells[named[0]].append(row)
    found = max(within_samples, dict(within_cells), key=len)
    used = {cell_keys[rows[0]] for rows in found.values()}
    are_names = len(used) == len(found) or all(len("".join(key)) > 1 for key in used)
    is_no_accident = are_names and (2 * len(used) >= len(set(cell_keys)) or 4 * len(used) > len(samples))
    return (found if is_no_accident else {}) | match_loosely(samples, cells)


def _join(wanted: Sequence[Sequence[object]], keys: Sequence[object]) -> Matches:
    """For each list of wanted keys, the places of the first that is there."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    found = (next((places[key] for key in choices if key and key in places), None) for choices in wanted)
    return {place: rows for place, rows in enumerate(found) if rows}


def _words(name: str) -> _Words:
    """A name without what R, Excel, GEO and file systems do to it."""
    name = whole(name[-200:]).lower()
    if accession := re.match(r"gsm\d+", name):  # GEO's files are named GSM123_anything.CEL
        return "gsm", accession[0][3:]
    words = re.findall(r"[^\W\d_]+|\d+", _ENDINGS.sub("", re.sub(r"^x(?=\d)", "", name)))
    return tuple(word.lstrip("0") or "0" for word in words[-24:])


def _parts(words: _Words) -> Iterator[_Words]:
    """Runs of words, longest first. A small number alone is too common to identify anything."""
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            part = words[start : start + length]
            if len("".join(part)) > 3 or not "".join(part).isdigit():
                yield part
