"""GEO's series matrix and its DataSet SOFT file."""

import re
from collections import defaultdict

from ...errors import InputError
from ..assemble import Parsed
from ..options import NotAMatrixError, Reading
from ..tables.parse import parse_matrix
from ..tables.table import Text, TextTable, table_at, trimmed

_Fields = list[tuple[str, list[str]]]

_TABLE_START = re.compile(r'"?ID_REF\b', re.I)
_TABLE_END = re.compile(r'"?!\w*_table_end', re.I)
_SAMPLE_FIELDS = ("title", "source_name_ch1", "source_name_ch2", "platform_id")
_KEY = r"[^\W\d][^:=;,|]{0,60}"
_PAIR = re.compile(r"([^:]+):(?!//)(.*)|([^=(]{1,60})=(.*)", re.S)
_BETWEEN_PAIRS = re.compile(rf"[;,|](?= ?{_KEY}[:=])")


def is_series(lines: list[str]) -> bool:
    """Series or sample fields stand at the top."""
    return any(re.match(r'"?!(series|sample)_\w+"?[\t,;]', line, re.I) for line in lines)


def read_series(text: Text) -> Parsed:
    """Read a series matrix, with a sample annotation for each key of the characteristics."""
    preamble, table = _fields_and_table(text)
    if not table.rows:
        raise NotAMatrixError(
            f"{text.name} describes {len(table.header) - 1:,} samples but has no table of values, as is usual for "
            "RNA-seq. Enter its GEO accession, or give it as the sample sheet of the counts in its supplementary files."
        )
    block, fields = parse_matrix(table, text=[0]), _fields(preamble, table)
    about_samples = _annotations(fields, table.header[1:])
    source = _series_credit(fields, text.name)
    return Parsed(Reading(format="GEO series matrix"), block, table.header, about_samples, id_column=0, source=source)


def sample_columns(text: Text) -> list[list[str]]:
    """A series matrix as a sample sheet: each column from its heading down.

    Submitters head their counts with a sample's accession, its title, or its "Library name" in the description.
    """
    preamble, table = _fields_and_table(text)
    fields = _fields(preamble, table)
    samples = next((trimmed(cells) for key, cells in fields if key == "sample_geo_accession"), table.header[1:])
    columns = {"geo_accession": samples, **_annotations(fields, samples)}
    for key, cells in fields:
        cells = [re.sub(r"(?i)^library name: ", "", cell) for cell in cells[: len(samples)]]
        if key == "sample_description" and len(set(cells)) == len(samples):
            columns.setdefault("description", cells)
        elif key == "sample_instrument_model" and len(cells) == len(samples):
            columns.setdefault("instrument", cells)
    return [[title, *cells] for title, cells in columns.items()]


def series_credit(text: Text) -> str:
    """The accession, platform and title of a series matrix."""
    return _series_credit(_fields(*_fields_and_table(text)), text.name)


def _series_credit(fields: _Fields, name: str) -> str:
    first = {key: cells[0] for key, cells in reversed(fields) if cells}
    platforms = [cells[0] for key, cells in fields if key == "series_platform_id" and cells]
    named = (platform for platform in platforms if len(platforms) == 1 or f"{platform}_" in name)
    platform = first.get("sample_platform_id") or next(named, "")
    return _credit(first.get("series_geo_accession", ""), platform, first.get("series_title", ""))


def _fields(preamble: list[str], table: TextTable) -> _Fields:
    return [(cells[0].lower().lstrip("!"), cells[1:]) for cells in map(table.dialect.split, preamble) if cells]


def _annotations(fields: _Fields, samples: list[str]) -> dict[str, list[str]]:
    """Each cell goes to its own key, because one row of characteristics can mix keys."""
    described = next((trimmed(cells) for key, cells in fields if key == "sample_geo_accession"), samples)
    traits: dict[str, dict[str, str]] = defaultdict(dict)
    plain, spelled = {}, dict[str, str]()
    for key, cells in fields:
        field = key.removeprefix("sample_")
        if field in _SAMPLE_FIELDS:
            plain[field] = dict(zip(described, cells, strict=False))
        elif field.startswith("characteristics"):
            unkeyed = sum(title.startswith("characteristics") for title in spelled)
            for sample, pairs in zip(described, _characteristics(cells, unkeyed), strict=False):
                for title, value in pairs:
                    title = spelled.setdefault(title.casefold(), title)
                    trait = traits[f"{title} (ch2)" if field.endswith("ch2") else title]
                    trait[sample] = "; ".join(filter(None, (trait.get(sample), value)))
    table = {**traits, **{field: values for field, values in plain.items() if field not in traits}}
    return {title: [values.get(sample, "") for sample in samples] for title, values in table.items()}


def _characteristics(cells: list[str], unkeyed: int) -> list[list[tuple[str, str]]]:
    """The keys and values in each cell of a row. Old series put several in one: "Age: 50, Sex: F", or "tumour; F; 50".

    Values with no key are numbered, after the `unkeyed` ones of earlier rows.
    """
    lists = [re.split(r"; ?|, ", cell.rstrip("; ")) for cell in cells]
    are_lists = len({len(parts) for parts in lists if parts[0]}) == 1 and not any(map(_PAIR.match, cells))
    found = []
    for cell, parts in zip(cells, lists, strict=True):
        pairs = []
        for number, part in enumerate(parts if are_lists else _BETWEEN_PAIRS.split(cell.rstrip("; ")), unkeyed + 1):
            if pair := _PAIR.fullmatch(part):
                pairs.append(((pair[1] or pair[3]).strip(), (pair[2] or pair[4] or "").strip()))
            elif part.strip():
                pairs.append((f"characteristics {number}".removesuffix(" 1"), part.strip()))
        found.append(pairs)
    return found


def is_soft(lines: list[str]) -> bool:
    """A section line stands at the top."""
    return any(re.match(r'"?\^(database|dataset|series|sample|platform|annotation)\b', s, re.I) for s in lines[:8])


def read_gds(text: Text) -> Parsed:
    """Read a DataSet, with a sample annotation for each type of subset."""
    starts = {line.lower().lstrip('"')[:8] for line in text.head}
    if "^annotat" in starts:
        raise InputError(f"{text.name} is a platform's table of genes, with no values. Give it under Add gene symbols.")
    if "^dataset" not in starts:
        raise InputError(
            f"{text.name} is a SOFT file of a series, sample or platform, with no single matrix. "
            "Use the series matrix file or a GDS file instead."
        )
    preamble, table = _fields_and_table(text)
    header = table.header
    block = parse_matrix(table, text=[i for i, title in enumerate(header) if not title.upper().startswith("GSM")])
    sections: list[dict[str, str]] = [{}]
    for line in preamble:
        key, _, value = line.strip('\t,;" ').partition("=")  # a spreadsheet pads and quotes these lines
        if key.startswith("^"):
            sections.append({})
        sections[-1][key.strip().lower()] = value.strip()
    subsets: dict[str, dict[str, str]] = defaultdict(dict)
    for section in sections:
        for sample in re.findall(r"\w+", section.get("!subset_sample_id", "")):
            subsets[section.get("!subset_type") or "subset"][sample] = section.get("!subset_description", "")
    facts = {key: value for section in sections for key, value in section.items()}
    if "IDENTIFIER" in header and "Gene symbol" not in header:
        header[header.index("IDENTIFIER")] = "Gene symbol"
    about_samples = {kind: [labels.get(header[i], "") for i in block.columns] for kind, labels in subsets.items()}
    source = _credit(*(facts.get(key, "") for key in ("^dataset", "!dataset_platform", "!dataset_title")))
    return Parsed(Reading(format="GEO DataSet"), block, header, about_samples, id_column=0, source=source)


def _fields_and_table(text: Text) -> tuple[list[str], TextTable]:
    """The lines above the table, and the table up to the end marker, which a file with a begin marker must have."""
    start = next((place for place, row in enumerate(text.rows) if _TABLE_START.match(row.line)), None)
    if start is None:
        raise InputError(f"{text.name} ends before its table of values, which starts with ID_REF. It may be cut short.")
    preamble, rows = [row.line for row in text.rows[:start]], text.rows[start:]
    end = next((place for place, row in enumerate(rows) if _TABLE_END.match(row.line)), None)
    if end is None and any("_table_begin" in line.lower() for line in preamble):
        raise InputError(f"{text.name} is cut short: its table has no end marker. Download it again.")
    return preamble, table_at(text, rows[:end])


def _credit(accession: str, platform: str, title: str) -> str:
    return " ".join(filter(None, ("NCBI GEO", accession, platform and f"({platform})"))) + (title and f": {title}")
