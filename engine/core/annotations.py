"""What is known about each sample. An annotation is text or numbers, and may play a role in the study's design."""

import re
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import chi2, chi2_contingency
from sklearn.metrics import adjusted_mutual_info_score

from .names import bare, is_class, is_covariate, is_word

_ID = r"( ?(unique|study|submitter|u?u?id|no|nr|num|number|name|code|identifier|barcode|key|index|ref))*"
_SUBJECT = re.compile(
    r"(.* |unique|sample|source)?(patient|paciente|paziente|pat|pt|subject|subj|donor|individual|indiv|ind|participant"
    r"|proband|person|volunteer|case|host|mouse|rat|animal|pig|cow|sheep|dog|monkey|plant|pair|pairing|paired|twin"
    rf"|matched set|family|litter|cell ?line)s?{_ID}|pid|usubjid|mrn"
)
_MAYBE_SUBJECT = re.compile(rf"study{_ID}|bio(logical)? ?rep(licate)?{_ID}")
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
_MAYBE_CLASS = re.compile(r"\b(cohort|experiment|protocol)\b")
_CLASS_CELL = (
    r"control|healthy|normal|case|patient|tumou?r"
    r"|\b(?:blood|marrow|brain|breast|colon|kidney|liver|lung|muscle|ovary|prostate|rectum|skin|stomach)\b"
)
_BATCH_CELL = re.compile(
    r"(batch|run|plate|lane|site|cent(er|re)|lab|hospital|study|cohort|chip|lot|flowcell|gse|gpl)[\W_]*(\d+|[a-z])"
    r"|(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.](\d\d?|[a-z]{3})[-/.]\d{2,4})([ t].*)?"
)
_BLAND = re.compile(
    r"(sample)?(group|grp|set|block|factor|var(iable)?|col(umn)?|field|attr(ibute)?|annot(ation)?|meta|info|code|id"
    r"|characteristics?|source|origin|category|tag|other|misc|extra|unnamed|unit|part|round|wave|series|[a-z]"
    r"|phase|country|city|location|year|exp|array|geo|charge)(id|no|number)?\d*"
)
_BIOLOGY = re.compile(
    r"\b(age|sex|gender|race|ethnic\w*|tissue|cell|type|subtype|stage|grade|histolog\w*|diagnos\w*|disease|status"
    r"|state|treat\w*|therapy|agent|dose|time\w*|day|genotype|strain|lineage|tumou?r|cancer|class|outcome|response"
    r"|event|survival|mutation|infection|source name|region|organ\w*|months|days|years|replicate|rep|birth|death"
    r"|passage|visit)\b"
)
_ADJUSTED_FOR = re.compile(r"(patient|donor|subject)?(sex|gender|age(at\w+|in\w+|years?|yrs?)?)|bmi|rin|pmi")
_MEASURED = re.compile(r"\b(age|months|days|years|weeks|survival|follow|bmi|weight|height|size|rin|pmi|purity)\b")
_SIDES = {
    "validation": r"val|valid|validation|verification",
    "test": r"test(ing)?|tst|te|h[eo]ld ?out|independent|external|replication|eval(uation)?|prediction|blind(ed)?",
    "train": r"train(ing)?|trn|tr|discovery|learn(ing)?|dev(elopment)?|derivation|calibration",
}
_YES_NO = {"1": True, "true": True, "yes": True, "y": True, "0": False, "false": False, "no": False, "n": False}

Role = Literal["class", "subject", "batch", "split", "covariate"]

_MOST_CODES = 12
_MOST_PLANNED = 4  # ages or times that an experiment compares as groups
_SAMPLES_A_CODE = 3


def _words(heading: str) -> str:
    """A heading in lower-case words, without GEO's channel: "scanDate:ch1" gives "scan date"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).lower()
    return re.sub(r"\bch[12]\b|\d+", "", spaced).strip()


def names_subject(heading: str) -> bool:
    """Whether it ends in a word such as "patient" or "donor id", and is not about a trait, as "age of donor" is."""
    words = _words(heading)
    return bool(_SUBJECT.fullmatch(words)) and not re.search(r"\b(of|per|in|or|vs|is|control)\b", words)


def may_name_subject(heading: str) -> bool:
    """Whether it leaves open that its values are subjects. A "study id" is often a participant's."""
    return bool(_MAYBE_SUBJECT.fullmatch(_words(heading))) or not (names_biology(heading) or names_batch(heading))


def holds_categories(heading: str, cells: pd.Series) -> bool:
    """Whether the cells are a few plain words, as under a "donor" that is living or deceased. Cell lines have names."""
    words = cells.dropna().unique()
    return len(words) <= 4 and 2 * sum(map(is_word, words)) > len(words) and "line" not in _words(heading)


def holds_subjects(cells: pd.Series) -> bool:
    """Whether the cells read like "P3" or "donor 3", or like ids from a register. Replicates count up from 1."""
    ids = pd.Series(cells.dropna().unique(), dtype="str")
    if ids.str.fullmatch(r"(?i)(p|pt|pat|patient|subj|subject|donor|ind|case|pair|tcga-\w\w)[\W_]*[a-z]?\d\w*").all():
        return True
    numbers = pd.to_numeric(ids.str.extract(r"(\d{1,15})\D*$", expand=False))
    return len(ids) >= 8 and numbers.nunique() > 0.9 * len(ids) and numbers.max() - numbers.min() > 3 * len(ids)


def names_batch(heading: str) -> bool:
    words = _words(heading)
    return bool(re.search("ba?tch", words) or (_BATCH.fullmatch(words) and not _NO_BATCH.search(words)))


def may_restate_class(heading: str, cells: pd.Series) -> bool:
    """Whether a batch that coincides with the class is likely the class again, as a "cohort" of obese or lean is."""
    if "batch" in heading.lower():
        return False
    is_described = _MAYBE_CLASS.search(_words(heading)) is not None and any(map(is_word, cells.dropna().unique()))
    return is_described or bool(cells.str.contains(_CLASS_CELL, case=False).any())


def names_circumstance(heading: str) -> bool:
    """Whether a class that follows this annotation is suspect. GEO's "source name" describes the tissue."""
    return names_batch(heading) or re.search(r"\b(source(?! name)|day|year|sex|gender)\b", _words(heading)) is not None


def holds_batches(heading: str, cells: pd.Series) -> bool:
    """Whether the cells read like "batch 2", "GSE4412" or a date, under a heading that does not gainsay it."""
    fit = all(_BATCH_CELL.fullmatch(cell.lower()) for cell in cells.dropna().unique())
    return fit and not _NO_BATCH.search(_words(heading))


def is_bland(heading: str) -> bool:
    return _BLAND.fullmatch(bare(_words(heading)) or "x") is not None


def names_biology(heading: str) -> bool:
    if re.search(r" (id|code|barcode)$", _words(heading)):
        return False
    is_worded = any(pattern.search(_words(heading)) for pattern in (_BIOLOGY, _NO_BATCH))
    return not is_bland(heading) and (is_class(heading) or is_covariate(heading) or is_worded)


def names_covariate(heading: str) -> bool:
    """Whether it is one of the few traits that studies adjust for as a matter of course."""
    return _ADJUSTED_FOR.fullmatch(bare(_words(heading))) is not None


def names_measurement(heading: str) -> bool:
    return _MEASURED.search(_words(heading)) is not None


def sides(heading: str, cells: pd.Series) -> dict[str, str]:
    """ "train" or "test" for each cell that says so. A validation set is the test set, unless there is one besides."""
    distinct = cells.dropna().unique()
    flag = re.fullmatch(r"(is|in)?(train(ing)?|(test|holdout|heldout|validation))(set|sample)?", bare(heading))
    if flag and all(bare(cell) in _YES_NO for cell in distinct):
        return {cell: "test" if _YES_NO[bare(cell)] == bool(flag[4]) else "train" for cell in distinct}
    found = {cell: side for cell in distinct if (side := _side(_words(cell)))}
    validation = "train" if {"train", "test"} <= set(found.values()) or "train" not in found.values() else "test"
    return {cell: validation if side == "validation" else side for cell, side in found.items()}


def _side(words: str) -> str:
    """What a cell such as "Training set (UK)" opens with. One that opens otherwise, as "post training", is no side."""
    return next((side for side, word in _SIDES.items() if re.match(rf"(internal )?({word})(set|data)?\b", words)), "")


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
    if names_measurement(heading):
        return numbers.nunique() > np.clip(len(cells) / _SAMPLES_A_CODE, 1, _MOST_PLANNED)
    if names_subject(heading) or names_batch(heading):
        return False
    most_codes = len(cells) / 2 if is_class(heading) else np.clip(len(cells) / _SAMPLES_A_CODE, 2, _MOST_CODES)
    return numbers.nunique() > most_codes


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


def as_text(column: pd.Series) -> pd.Series:
    """An annotation as the names of groups, with 3.0 as "3". What is missing stays missing."""
    text = column.astype("str")
    return text.str.removesuffix(".0") if is_numeric(column) else text


def levels(column: pd.Series) -> list[str]:
    return sorted(as_text(column).dropna().unique())


def association(first: pd.Series, second: pd.Series) -> float:
    """How far one of two groupings determines the other: 0 by chance, 1 wholly. Gaps in either are ignored."""
    known = first.notna() & second.notna()
    codes = [column[known].factorize()[0] for column in (first, second)]
    if not all(own.any() for own in codes):
        return 0.0
    return float(adjusted_mutual_info_score(*codes, average_method="min"))


def p_independent(first: pd.Series, second: pd.Series, *, within: pd.Series) -> float:
    """The p-value of Pearson's test that two groupings are unrelated within each group of a third."""
    counts = first.groupby([within, first, second]).size()
    tests = [chi2_contingency(own.unstack(fill_value=0), correction=False) for _, own in counts.groupby(level=0)]
    return float(chi2.sf(sum(test.statistic for test in tests), max(sum(test.dof for test in tests), 1)))
