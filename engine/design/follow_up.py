"""Follow-up as clinical sheets give it: which columns hold a time and an event, and what their cells mean."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.annotations import as_text
from ..errors import InputError
from ..types import Array
from ..wording import listing

IN_A_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12, "years": 1}
_UNITS = {"days": "d|days?", "weeks": "w|wks?|weeks?", "months": "m|mos?|mths?|months?", "years": "y|yrs?|years?"}
_UNIT = "|".join(_UNITS.values())
_SURVIVAL = r"os|[a-z]{1,3}f[si]|[dc]ss|bcss|surv|survival"
_SHORT_NAMES = {r"relaps\w*|recurr\w*": "rfs", r"progress\w*": "pfs", r"distant metasta\w*|metasta\w*": "dmfs"}
_ENDPOINT = "|".join([_SURVIVAL, "death|mortality", *_SHORT_NAMES])
_TIME_HEADING = re.compile(rf"\b(t|time|tt[a-z]|(fu|surv|os)time|follow ?up|fu|{_UNIT})\b")
_EVENT_HEADING = re.compile(rf"\b(e|event|status|fustat|cens\w*|vital|outcome|dead|died|deceased|alive|{_ENDPOINT})\b")
_FILLER = re.compile(
    rf"\b(t|e|time|event|status|cens\w*|to|in|of|at|is|from|last|free|indicator|outcome|{_UNIT}|os|overall|surv\w*"
    r"|vital|death|dead|died|deceased|alive|follow\w*|up|contact|fu\w*|ostime|mortality|patient)\b"
)
_MISSING = re.compile(r"\W*(|na|n/a|nan|null|unknown|missing|not (available|reported|applicable|evaluated))\W*")
_CENSORED = re.compile(r"alive|living|surviv|free\b|censor|remission|^(ned|awd|lost\b.*)$")
_EVENT = re.compile(r"dead|died|death|deceased|expired|^do[dc]$|event|relaps|recur|progress|metasta")
_KEY = re.compile(r"[(\[]([^)\]]*(?:\d\s*[=:]|[=:]\s*\d|\b\d\b.*[,;/].*\b\d\b)[^)\]]*)[)\]]")
_FLAGS = {"1": True, "yes": True, "y": True, "true": True, "0": False, "no": False, "n": False, "false": False}
_FEWEST_TIMES = 6  # distinct ones; the few time points of an experiment are not follow-up
_FEWEST_WITH_A_CODE = 3


class Endpoint(NamedTuple):
    """The annotations that hold the time to one kind of event, and whether it happened."""

    time: str
    event: str


def find_endpoints(samples: pd.DataFrame) -> list[Endpoint]:
    """The pairs of columns that are headed and filled as follow-up is, those with the most samples first."""
    events = [name for name in samples if _EVENT_HEADING.search(_words(name)) and _holds_events(samples[name])]
    if not events:
        return []
    times = [name for name in samples if name not in events and _holds_times(samples[name])]
    found = [Endpoint(time, event) for event in events for time in times if _subject(time) == _subject(event)]
    if not found and len(times) == 1:
        found = [Endpoint(times[0], event) for event in events if re.search(rf"\b({_ENDPOINT})\b", _words(event))]
    found.sort(key=lambda pair: -(_time_cells(samples, pair.time).notna() & _cells(samples[pair.event]).notna()).sum())
    return [pair for place, pair in enumerate(found) if pair.event not in (own.event for own in found[:place])]


def same_endpoint(event: str, endpoints: list[Endpoint]) -> Endpoint | None:
    """The one of another study's endpoints that is about the same event, as far as the headings tell."""
    return next((own for own in endpoints if _subject(own.event) == _subject(event)), None)


def event_choices(column: pd.Series) -> list[str]:
    """The values that could mark the event, the likeliest first; none if the column makes that plain."""
    meanings = _meanings(column)
    if None not in meanings.values():
        return []
    highest_first = sorted(meanings, reverse=not _is_reversed(column))  # as in R, 2 is the event where 1 is not
    return sorted(highest_first, key=lambda cell: meanings[cell] is False)


def read_event(column: pd.Series, event_value: str = "") -> pd.Series:
    """1 for an event, 0 for censored and NaN for unknown. With an `event_value`, the other codes are censored."""
    cells, meanings = _cells(column), _meanings(column)
    if (strays := cells.notna() & ~cells.isin([*meanings, event_value])).any():
        raise InputError(
            f"Sample {listing(cells.index[strays], 3)} has {listing(cells[strays].unique(), 3)} under "
            f"“{column.name}”, where the other samples have {listing(meanings)}. Correct it, or leave the sample out."
        )
    if event_value:
        if not (cells.str.casefold() == event_value.casefold()).any():
            raise InputError(
                f"No sample has “{event_value}” under “{column.name}”. Its values are {listing(meanings)}."
            )
        return (cells.str.casefold() == event_value.casefold()).astype(float).where(cells.notna())
    if None in meanings.values():
        raise InputError(f"Say which value of “{column.name}” is the event: {listing(event_choices(column))}.")
    return cells.map(meanings).astype(float)


def read_time(samples: pd.DataFrame, name: str) -> tuple[pd.Series, str]:
    """Each sample's time, NaN for unknown, and its unit if one is stated: "days", "weeks", "months" or "years"."""
    cells = _time_cells(samples, name)
    numbers, units = _split_times(cells)
    for wrong, fault in ((cells.notna() & ~np.isfinite(numbers), "is not a number"), (numbers < 0, "is negative")):
        if wrong.any():
            raise InputError(
                f"The time of sample {listing(cells.index[wrong], 3)} {fault}: “{name}” has "
                f"{listing(cells[wrong], 3)}. Correct it, or leave the sample out."
            )
    unit = _unit(_words(name)) or next(iter(units[units != ""].mode()), "")
    return numbers * (IN_A_YEAR.get(unit, 1) / units.map(IN_A_YEAR)).fillna(1), unit


def comparable_pairs(time: Array, event: Array, strata: Array | None = None) -> tuple[Array, Array]:
    """Each pair of samples in a stratum of which the first is known to have had the event before the second."""
    first = np.flatnonzero(event)
    later = (time > time[first, None]) | ((time == time[first, None]) & ~event.astype(bool))
    earlier, second = np.nonzero(later if strata is None else later & (strata == strata[first, None]))
    return first[earlier], second


def concordance(time: Array, event: Array, risk: Array, strata: Array | None = None) -> float:
    """Harrell's C: the share of comparable pairs in which the earlier event has the higher risk. A tie counts half."""
    first, second = comparable_pairs(time, event, strata)
    return float(np.sign(risk[first] - risk[second]).mean() + 1) / 2 if first.size else np.nan


def _words(heading: object) -> str:
    """A heading in lower-case words, without GEO's channel or a key to its codes."""
    text = _KEY.sub("", re.sub(r":ch\d$", "", str(heading)))
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text).lower().strip()


def _subject(heading: str) -> list[str]:
    """What a heading is about, such as "dmfs". It is nothing for overall survival, however that is spelled."""
    words = _FILLER.sub("", _words(heading))
    for spelling, short in _SHORT_NAMES.items():
        words = re.sub(spelling, short, words)
    return words.split()


def _unit(words: str) -> str:
    return next((unit for unit, spelling in _UNITS.items() if re.search(rf"\b({spelling})\b", words)), "")


def _cells(column: pd.Series) -> pd.Series:
    cells = as_text(column).str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    return cells.mask(cells.str.lower().str.fullmatch(_MISSING.pattern, na=True))


def _time_cells(samples: pd.DataFrame, name: str) -> pd.Series:
    """TCGA gives the days to death of those who died, and the days to the last follow-up of the others."""
    cells = _cells(samples[name])
    if start := re.match(r"(.+ to) (death|last (follow|contact))", _words(name)):
        ends = [
            other for end in ("death", "last") for other in samples if _words(other).startswith(f"{start[1]} {end}")
        ]
        return pd.concat([_cells(samples[other]) for other in ends], axis=1).bfill(axis=1).iloc[:, 0]
    return cells


def _split_times(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers and the units of cells such as "18", "1,5 years" or "1,200 d"."""
    parts = cells.str.lower().str.extract(rf"^(.*?)\s*({_UNIT})?$")
    digits = parts[0].str.replace(r"(?<=[1-9]),(?=\d{3}$)", "", regex=True).str.replace(",", ".")
    return pd.to_numeric(digits, errors="coerce").astype(float), parts[1].fillna("").map(_unit)


def _holds_times(column: pd.Series) -> bool:
    words = _words(column.name)
    if re.search(r"\b(age|birth|date|year of)\b", words):
        return False
    if not (_TIME_HEADING.search(words) or re.search(rf"\b({_SURVIVAL})\b", words)):
        return False
    cells = _cells(column).dropna()
    numbers = _split_times(cells)[0]
    return numbers.nunique() >= _FEWEST_TIMES and numbers.count() > 0.8 * len(cells)


def _holds_events(column: pd.Series) -> bool:
    """Under a heading as loose as "status", only cells that speak of an event, or numeric codes, will do."""
    meanings = _meanings(column)
    if not 0 < len(meanings) <= 5 or _cells(column).nunique() > len(meanings) + _FEWEST_WITH_A_CODE:
        return False
    if pd.to_numeric(pd.Series(list(meanings)), errors="coerce").notna().all():
        return set(meanings) <= {"0", "1", "2", "3"}
    return any(meanings.values()) or bool(re.search(rf"\b(event|vital|cens\w*|{_ENDPOINT})\b", _words(column.name)))


def _is_reversed(column: pd.Series) -> bool:
    """Whether the heading names the absence of the event. Under "censored" or "survival", sheets use 1 for either."""
    absence = r"\b(cens\w*|alive|living|survived)\b|\b(free|survival)\b(?!.*\b(event|status|indicator)\b)"
    return re.search(absence, _words(column.name)) is not None


def _meanings(column: pd.Series) -> dict[str, bool | None]:
    """Whether each code is an event, or None where that is not plain. A rare third code that is not plain is a slip."""
    counts = _cells(column).value_counts()
    heading = str(column.name).lower()
    key = dict(re.findall(r"(\d)\s*[=:]\s*([a-z][a-z -]*)", heading))
    if not key and (listed := _KEY.search(heading)):  # "(dead=0, alive=1)" or "(1 alive, 0 dead)"
        parts = re.split("[,;/]", listed[1])
        key = {re.sub(r"\D", "", part): re.sub("[^a-z]+", " ", part) for part in parts}
    flags = _FLAGS if not _is_reversed(column) else {}
    meanings: dict[str, bool | None] = {}
    for place, (cell, count) in enumerate(counts.items()):
        text = key.get(cell, cell).lower().replace("_", " ").strip()
        meaning = flags.get(text.partition(":")[0].strip(), _worded(text))
        is_plain = meaning is not None and None not in meanings.values()
        if is_plain or place < 2 or count >= _FEWEST_WITH_A_CODE:
            meanings[cell] = meaning
    return meanings


def _worded(text: str) -> bool | None:
    """A cell with words of both kinds, such as "alive with relapse" or "dead, tumour free", depends on the endpoint."""
    if re.match(r"(no|not|non|never|without|un)[ -]?(?=\w{4})", text):
        opposite = _worded(re.sub(r"^(no[nt]?|never|without|un)", "", text).strip())
        return None if opposite is None else not opposite
    is_event, is_censored = _EVENT.search(re.sub(r"\w+[ -]?free", "", text)), _CENSORED.search(text)
    return None if bool(is_event) == bool(is_censored) else bool(is_event)
