"""What is known about each sample. An annotation is text or numbers, and its heading may state its role."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from .names import bare, is_class, is_word

Role = Literal["class", "subject", "batch", "split", "covariate", "time", "event", "none"]

SAMPLE_NAME = "sample name"
"""Stands for the samples' own names, where an annotation is expected."""

_MOST_CODES = 12
_MOST_CLASSES = 20
_MOST_PLANNED = 4  # ages or times that an experiment compares as groups
_SAMPLES_A_CODE = 3

_ID = r"( ?(unique|study|submitter|u?u?id|no|nr|num|number|name|code|identifier|barcode|key|index|ref))*"
_SUBJECT = re.compile(
    r"(.* |unique|sample|source)?(patient|paciente|paziente|pat|pt|subject|subj|donor|individual|indiv|ind|participant"
    r"|proband|person|volunteer|case|host|mouse|rat|animal|pig|cow|sheep|dog|monkey|plant|pair|pairing|paired|twin"
    rf"|matched set|family|litter|cell ?line|bio ?sample)s?{_ID}|pid|usubjid|mrn"
)
# A heading is about its last word: a "study site" is a site, but a "study day" is a day.
_BATCH = re.compile(
    r"(.* )?((seq|sm)?(cent(er|re)|run)|hospital|institut(e|ion)|platform|operator|technician|performer|protocol"
    r"|lab(oratory)?|hybridi[sz]ation|scanner|sequencer|instrument|flow ?cell|facility|data ?set|machine|sentrix|site"
    r"|clinic|(scan|run|hyb)?date|scan|lane|plate|(bead)?chip|slide|lote?|kit|study|series|cohort|experiment|expt|tss"
    r"|gse|(bio)?project|biobank|provider|vendor|shipment|pool|(lib|library)?prep(aration)?|extraction|isolation"
    r"|amplification|label?ling|processed by|library (type|layout)|(scan|run) (day|month|year)|date of \w+"
    r"|(processing|extraction|isolation|prep|sequencing|hyb|hybridi[sz]ation) (day|month|year|round|set|group|method))"
    rf"{_ID}( accession| model| version)?"
)
_NO_BATCH = re.compile(
    r"\b(tumou?r|primary|anatomic\w*|biopsy|body|metasta\w*|disease|lesion|infection|birth|dob|death|diagnos\w*|surgery"
    r"|relapse|follow|last|submission|update|release|age|arm|status|treatment|growth|days|time(?= series)"
    r"|ct|pet|bone|resection|drug)\b"
)
_BATCH_CELL = re.compile(
    r"(batch|run|plate|lane|site|cent(er|re)|lab|hospital|study|cohort|chip|lot|flowcell|gse|gpl)[\W_]*(\d+|[a-z])"
    r"|(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.](\d\d?|[a-z]{3})[-/.]\d{2,4})([ t].*)?"
)
_MAYBE_CLASS = re.compile(r"\b(cohort|experiment|protocol|site|study|cell ?line)\b")
_CLASS_WORD = re.compile(r"diagnos|disease|class|subtype|group|condition|[gp]h?enotype|histolog|tumou?r|cancer|treat")
_BOOKKEEPING = re.compile(
    r"replicate|date|protocol|file|^comment|term source|librar|strand|spot ?len"
    r"|\b(rep|organism|race|ethnicity|age|sex|gender|id|quality|qc)\b(?! part)"
)
_INCIDENTAL_CELL = re.compile(r"m|f|(fe)?male|cy[35]|(single|paired)(\W?(end|read))?", re.I)
_FOLLOW_UP = re.compile(r"\b(event|vital|cens\w*|os|[a-z]{1,3}fs)\b")
_ADJUSTED_FOR = re.compile(r"(patient|donor|subject)?(sex|gender|age(at\w+|in\w+|years?|yrs?)?)|bmi|rin|pmi")
_MEASURED = re.compile(r"\b(age|months|days|years|weeks|survival|follow|bmi|weight|height|size|rin|pmi|purity)\b")
_SIDES = {
    "validation": r"val|valid|validation|verification",
    "test": r"test(ing)?|tst|te|h[eo]ld ?out|independent|external|replication|eval(uation)?|prediction|blind(ed)?",
    "train": r"train(ing)?|trn|tr|discovery|learn(ing)?|dev(elopment)?|derivation|calibration",
}
_YES_NO = {"1": True, "true": True, "yes": True, "y": True, "0": False, "false": False, "no": False, "n": False}


def with_types(samples: pd.DataFrame, label: str | None = None) -> pd.DataFrame:
    """Text annotations, with those that hold measurements turned into numbers. The classes, `label`, stay text."""
    measured = (name for name, column in samples.items() if name != label and _is_measured(str(name), column.dropna()))
    return samples.astype(dict.fromkeys(measured, float))


def _is_measured(heading: str, cells: pd.Series) -> bool:
    """A few whole numbers that each recur are codes for groups, and a number with a leading zero is an id."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if cells.empty or not (numbers.abs() < 1e15).all() or cells.astype("str").str.match(r"0\d").any():
        return False
    if (numbers % 1).any():
        return True
    if _MEASURED.search(_words(heading)):
        return numbers.nunique() > np.clip(len(cells) / _SAMPLES_A_CODE, 1, _MOST_PLANNED)
    if names_subject(heading) or names_batch(heading):
        return False
    most_codes = len(cells) / 2 if is_class(heading) else np.clip(len(cells) / _SAMPLES_A_CODE, 2, _MOST_CODES)
    return numbers.nunique() > most_codes


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu"


def as_text(column: pd.Series) -> pd.Series:
    """An annotation as the names of groups, with 3.0 as "3". What is missing stays missing."""
    text = column.astype("str")
    return text.str.removesuffix(".0") if is_numeric(column) else text


def levels(column: pd.Series) -> list[str]:
    return sorted(as_text(column).dropna().unique())


def has_groups(column: pd.Series) -> bool:
    """Whether it sorts the samples into groups. Numbers do if they are few, as doses and days are."""
    count = column.nunique()
    return 2 <= count < column.count() and not (is_numeric(column) and count > min(_MOST_CODES, column.count() / 2))


def grouping(column: pd.Series) -> bytes:
    """The same for all the columns that group the samples alike."""
    return column.factorize()[0].tobytes()


def is_balanced(column: pd.Series, labels: pd.Series) -> bool:
    """Whether each of its values is equally common in every class, as in an experiment of two factors.

    Groups with replicates may each have lost a sample.
    """
    counts = pd.crosstab(column, labels).to_numpy()
    is_even = (counts * counts.sum() == np.outer(counts.sum(axis=1), counts.sum(axis=0))).all()
    return counts.size > 2 and bool(is_even or (counts.min() > 1 and np.ptp(counts) == 1))


def class_candidates(samples: pd.DataFrame) -> list[str]:
    """The annotations that could be what a study compares, the likeliest first."""
    ranks = {str(name): class_rank(str(name), column) for name, column in samples.items()}
    return sorted(
        (name for name in ranks if ranks[name] and not _FOLLOW_UP.search(_words(name))), key=lambda name: -ranks[name]
    )


def class_rank(heading: str, cells: pd.Series) -> int:
    """How plainly an annotation is the class.

    It is 5 if headed "class", 4 if headed like "condition", 3 for any other few groups, 2 for a trait such as sex, 1
    if it will do for want of any other, and 0 if it cannot be the class.
    """
    if heading.lower() == "class":
        return 5
    if not has_groups(cells) or is_split(cells.rename(heading)):
        return 0
    if _FOLLOW_UP.search(_words(heading)):
        return 1
    if names_batch(heading) or holds_batches(heading, cells) or holds_subjects(heading, cells):
        return int(may_be_class(heading))
    is_few = cells.nunique() <= min(_MOST_CLASSES, len(cells) / 2) and 2 * cells.count() > len(cells)
    if is_incidental(heading, cells):
        return 2 if is_few and not names_replicate(heading) else 0
    if _names_class(heading):
        return 4 if is_few else 3
    return 3 if is_few else int(not _is_measured(heading, cells.dropna()))


def _names_class(heading: str) -> bool:
    """A cell type or a tissue is as often a second factor."""
    words = _words(heading)
    return bool(_CLASS_WORD.search(words)) or (is_class(heading) and not re.match("cell|tissue", words))


def is_incidental(heading: str, cells: pd.Series) -> bool:
    """Whether an annotation is about the patient or the laboratory, and so is hardly what the study compares."""
    are_ids = names_subject(heading) and as_text(cells).dropna().str.fullmatch(r"\D+\d+").all()
    if names_batch(heading) or holds_subjects(heading, cells) or are_ids:
        return True
    if (_BOOKKEEPING.search(_words(heading)) or names_covariate(heading)) and not _names_class(heading):
        return True
    return all(_INCIDENTAL_CELL.fullmatch(str(cell)) for cell in cells.dropna().unique())


def _words(heading: str) -> str:
    """A heading in lower-case words, without GEO's channel: "scanDate:ch1" gives "scan date"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).lower()
    return re.sub(r"\bch[12]\b|\d+", "", spaced).strip()


def names_subject(heading: str) -> bool:
    """Whether it ends in a word such as "patient" or "donor id", and is not about a trait, as "age of donor" is."""
    words = _words(heading)
    return bool(_SUBJECT.fullmatch(words)) and not re.search(r"\b(of|per|in|or|vs|is|control)\b", words)


def holds_subjects(heading: str, cells: pd.Series) -> bool:
    """Whether the heading names subjects, and the cells are not a few kinds of them, such as living or deceased."""
    if not names_subject(heading) or len(names := as_text(cells).dropna().unique()) < 3:
        return False
    return len(names) > 4 or 2 * sum(map(is_word, names)) <= len(names) or "line" in _words(heading)


def names_replicate(heading: str) -> bool:
    return re.search(r"rep(licate)?s?\b", _words(heading)) is not None and not names_batch(heading)


def names_batch(heading: str) -> bool:
    words = _words(heading)
    return bool(re.search("ba?tch", words) or (_BATCH.fullmatch(words) and not _NO_BATCH.search(words)))


def holds_batches(heading: str, cells: pd.Series) -> bool:
    """Whether the cells read like "batch 2", "GSE4412" or a date, under a heading that does not gainsay it."""
    fit = all(_BATCH_CELL.fullmatch(str(cell).lower()) for cell in cells.dropna().unique())
    return fit and not _NO_BATCH.search(_words(heading))


def may_be_class(heading: str) -> bool:
    """Whether a heading for batches or subjects is also used for classes, as a "cohort" of obese or lean is."""
    return _MAYBE_CLASS.search(_words(heading)) is not None and "batch" not in heading.lower()


def names_circumstance(heading: str) -> bool:
    """Whether a class that follows this annotation is suspect. GEO's "source name" describes the tissue."""
    return names_batch(heading) or re.search(r"\b(source(?! name)|day|year|sex|gender)\b", _words(heading)) is not None


def names_covariate(heading: str) -> bool:
    """Whether it is one of the few traits that studies adjust for as a matter of course."""
    return _ADJUSTED_FOR.fullmatch(bare(_words(heading))) is not None


def is_split(column: pd.Series) -> bool:
    """Whether it divides the samples into a training and a test set."""
    return column.nunique() <= 6 and split_sides(column).nunique() == 2


def split_sides(column: pd.Series) -> pd.Series:
    """ "train", "test" or nothing for each sample. A validation set is the test set, unless there is one besides."""
    cells = as_text(column)
    distinct = cells.dropna().unique()
    flag = re.fullmatch(r"(is|in)?(train(ing)?|(test|holdout|heldout|validation))(set|sample)?", bare(str(column.name)))
    if flag and all(bare(cell) in _YES_NO for cell in distinct):
        return cells.map({cell: "test" if _YES_NO[bare(cell)] == bool(flag[4]) else "train" for cell in distinct})
    found = {cell: side for cell in distinct if (side := _side(_words(cell)))}
    validation = "train" if {"train", "test"} <= set(found.values()) or "train" not in found.values() else "test"
    return cells.map({cell: validation if side == "validation" else side for cell, side in found.items()})


def _side(words: str) -> str:
    """What a cell such as "Training set (UK)" opens with. One that opens otherwise, as "post training", is no side."""
    return next((side for side, word in _SIDES.items() if re.match(rf"(internal )?({word})(set|data)?\b", words)), "")
