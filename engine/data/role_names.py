"""What an annotation's heading, or the words in its cells, say about its role."""

import re

import pandas as pd

from .names import bare, is_class, is_covariate

_ID = r"(id|no|nr|num|number|name|code|identifier|barcode|key|uuid|index|submitterid|ref)"
_SUBJECT = re.compile(
    r"(bcr|unique|study|source|original|anon|anonymi[sz]ed|matched|sample)?"
    r"(patient|paciente|pat|pt|subject|subj|donor|individual|indiv|ind|participant|proband|person|volunteer|case|host"
    rf"|mouse|rat|animal|pig|plant|pair|pairing|paired|twin|family|litter|cellline)s?{_ID}?|pid|usubjid|mrn"
)
_BATCH = re.compile(
    r"batch|hospital|institut|platform|operator|technician|protocol|laborator|hybridi|scanner|sequencer|instrument"
    r"|flow ?cell|facility|tissue source site|data ?set|machine|sentrix"
    r"|\b(site|cent(er|re)|clinic|lab|(scan|run|hyb)?date|scan|run|lane|plate|chip|slide|lot|kit|study|series|cohort"
    r"|experiment|tss|gse|(scan|run|processing|extraction|prep|sequencing|hyb) (day|month|year))\b"
)
_NO_BATCH = re.compile(
    r"\b(tumou?r|primary|anatomic\w*|biopsy|body|metasta\w*|disease|lesion|birth|death|diagnos\w*|surgery|relapse"
    r"|follow|last|submission|update|release|age|arm|group|status|treatment)\b"
)
_BATCH_CELL = re.compile(
    r"(batch|run|plate|lane|site|cent(er|re)|lab|hospital|study|cohort|chip|lot|flowcell|gse|gpl)[\W_]*(\d+|[a-z])"
    r"|(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.](\d\d?|[a-z]{3})[-/.]\d{2,4})([ t].*)?"
)
_BLAND = re.compile(
    r"(sample)?(group|grp|set|block|factor|var(iable)?|col(umn)?|field|attr(ibute)?|annot(ation)?|meta|info|code|id"
    r"|characteristics?|source|origin|category|tag|other|misc|extra|unnamed|unit|part|round|wave|series|[a-z])\d*"
)
_BIOLOGY = re.compile(
    r"\b(age|sex|gender|race|ethnic\w*|tissue|cell|type|subtype|stage|grade|histolog\w*|diagnos\w*|disease|status"
    r"|state|treat\w*|therapy|agent|dose|time\w*|day|genotype|strain|lineage|tumou?r|cancer|class|outcome|response"
    r"|event|survival|mutation|infection|source name|region|organ\w*|months|days|years|replicate|rep|birth|death)\b"
)
_ADJUSTED_FOR = re.compile(r"(patient|donor|subject)?(sex|gender|age(at\w+|in\w+|years?|yrs?)?)|bmi|rin|pmi")
_MEASURED = re.compile(r"\b(age|months|days|years|weeks|survival|follow|bmi|weight|height|size|rin|pmi|purity)\b")
_SIDES = {
    "train": r"(train(ing)?|discovery|learn(ing)?|dev(elopment)?|derivation)(set|cohort|data|samples?)?\d*",
    "validation": r"(val|valid|validation)(set|cohort|data|samples?)?\d*",
    "test": r"(test(ing)?|holdout|heldout|independent|external|replication)(test|validation)?(set|cohort|data)?\d*",
}
_YES_NO = {"1": True, "true": True, "yes": True, "y": True, "0": False, "false": False, "no": False, "n": False}


def _words(heading: str) -> str:
    """A heading in lower-case words, without GEO's channel: "scanDate:ch1" gives "scan date"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).lower()
    return re.sub(r"\bch[12]\b|\d+", "", spaced).strip()


def names_subject(heading: str) -> bool:
    return _SUBJECT.fullmatch(bare(_words(heading))) is not None


def holds_subjects(cells: pd.Series) -> bool:
    """Whether the cells read like "P3" or "donor 3", or like ids from a register. Replicates count up from 1."""
    ids = pd.Series(cells.dropna().unique(), dtype="str")
    if ids.str.fullmatch(r"(?i)(p|pt|pat|patient|subj|subject|donor|ind|case|pair|tcga-\w\w)[\W_]*[a-z]?\d\w*").all():
        return True
    numbers = pd.to_numeric(ids.str.extract(r"(\d{1,15})\D*$", expand=False))
    return len(ids) >= 8 and numbers.nunique() > 0.9 * len(ids) and numbers.max() - numbers.min() > 3 * len(ids)


def names_batch(heading: str) -> bool:
    words = _words(heading)
    return "batch" in words or bool(_BATCH.search(words) and not _NO_BATCH.search(words))


def names_circumstance(heading: str) -> bool:
    """Whether a class that follows this annotation is suspect. GEO's "source name" describes the tissue."""
    return names_batch(heading) or re.search(r"\b(source(?! name)|day|year|sex|gender)\b", _words(heading)) is not None


def holds_batches(heading: str, cells: pd.Series) -> bool:
    """Whether the cells read like "batch 2", "GSE4412" or a date, under a heading that does not gainsay it."""
    fit = all(_BATCH_CELL.fullmatch(cell.lower()) for cell in cells.dropna().unique())
    return fit and not _NO_BATCH.search(_words(heading).replace("group", ""))


def is_bland(heading: str) -> bool:
    return _BLAND.fullmatch(bare(_words(heading)) or "x") is not None


def names_biology(heading: str) -> bool:
    if re.search(r" (id|code|barcode)$", _words(heading)):
        return False
    return not is_bland(heading) and bool(
        is_class(heading) or is_covariate(heading) or _BIOLOGY.search(_words(heading))
    )


def names_covariate(heading: str) -> bool:
    """Whether it is one of the few traits that studies adjust for as a matter of course."""
    return _ADJUSTED_FOR.fullmatch(bare(_words(heading))) is not None


def names_measurement(heading: str) -> bool:
    return _MEASURED.search(_words(heading)) is not None


def sides(heading: str, cells: pd.Series) -> dict[str, str]:
    """ "train" or "test" for each cell that says so. A validation set is the test set, unless there is one besides."""
    words = {cell: bare(cell) for cell in cells.dropna().unique()}
    flag = re.fullmatch(r"(is|in)?(train(ing)?|(test|holdout|validation))(set|sample)?", bare(heading))
    if flag and set(words.values()) <= set(_YES_NO):
        return {cell: "test" if _YES_NO[word] == bool(flag[4]) else "train" for cell, word in words.items()}
    found = {cell: side for cell, word in words.items() for side in _SIDES if re.fullmatch(_SIDES[side], word)}
    validation = "train" if {"train", "test"} <= set(found.values()) or "train" not in found.values() else "test"
    return {cell: validation if side == "validation" else side for cell, side in found.items()}
