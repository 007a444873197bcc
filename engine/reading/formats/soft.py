"""GEO's formats: the series matrix and the DataSet SOFT file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...errors import InputError
from ..assemble import Parsed
from ..block import Row, peek, read_block, rows_of, trimmed
from ..options import Reading
from ..source import Text, sniff

_SAMPLE_FIELDS = ("title", "source_name_ch1", "source_name_ch2", "platform_id")


def is_series(lines: list[str]) -> bool:
    """Series or sample fields, outside any SOFT section."""
    return not is_soft(lines) and any(re.match(r'"?!(series|sample)_\w+"?[\t,;]', line, re.I) for line in lines)


def is_soft(lines: list[str]) -> bool:
    """A section line stands at the top."""
    return any(re.match(r'"?\^(database|dataset|series|sample|platform|annotation)\b', s, re.I) for s in lines[:8])


def read_series(text: Text) -> Parsed:
    """Read a series matrix, with a sample annotation for each key of the characteristics."""
    rows = rows_of(text, newline="\n" if b"\n" in text.data else None)  # submitters leave stray CRs in the fields
    preamble, top = _until_table(text.name, rows)
    head, rows = peek(rows, 30)
    dialect = sniff(row.line for row in [top, *head] if not _is_field(row))
    header = trimmed(dialect.split(top.line))
    if head and _is_field(head[0]):
        raise InputError(
            f"{text.name} describes {len(header) - 1:,} samples but has no table of values, as is usual for RNA-seq. "
            "GEO keeps the values in the supplementary files of the series."
        )
    block = read_block(text.name, _table_rows(text.name, rows, preamble), dialect, header, text=[0])
    fields = [(cells[0].lower().lstrip("!"), cells[1:]) for cells in map(dialect.split, preamble)]
    series = {key: cells[0] for key, cells in fields if cells}
    return Parsed(
        Reading(format="GEO series matrix", orientation="samples in columns"),
        block,
        header,
        _series_annotations(fields, header[1:]),
        id_column=0,
        source=_credit(*(series.get(f"series_{key}", "") for key in ("geo_accession", "platform_id", "title"))),
    )


def _series_annotations(fields: list[tuple[str, list[str]]], samples: list[str]) -> dict[str, list[str]]:
    """Each cell goes to its own key, because one row of characteristics can mix keys."""
    described = next((trimmed(cells) for key, cells in fields if key == "sample_geo_accession"), samples)
    traits: dict[str, dict[str, str]] = defaultdict(dict)
    plain, spelled = {}, dict[str, str]()
    for key, cells in fields:
        field = key.removeprefix("sample_")
        if field in _SAMPLE_FIELDS:
            plain[field] = dict(zip(described, cells, strict=False))
        elif field.startswith("characteristics"):
            for sample, cell in zip(described, cells, strict=False):
                for title, value in _characteristics(cell):
                    title = spelled.setdefault(title.casefold(), title)
                    trait = traits[f"{title} (ch2)" if field.endswith("ch2") else title]
                    trait[sample] = "; ".join(filter(None, (trait.get(sample), value)))
    table = {**traits, **{field: values for field, values in plain.items() if field not in traits}}
    return {title: [values.get(sample, "") for sample in samples] for title, values in table.items()}


def _characteristics(cell: str) -> Iterator[tuple[str, str]]:
    """The key and value in a cell. Old series put several in one: "age: 50; sex: F"."""
    parts = cell.rstrip("; ").split(";")
    for part in parts if all(":" in part for part in parts) else [cell]:
        title, colon, value = (piece.strip() for piece in part.partition(":"))
        yield (title, value) if colon and title else ("characteristics", part)


def read_gds(text: Text) -> Parsed:
    """Read a DataSet, with a sample annotation for each type of subset."""
    if not any(row.line.lower().lstrip('"').startswith("^dataset") for row in peek(rows_of(text), 50)[0]):
        raise InputError(
            f"{text.name} is a SOFT file of a series, sample or platform, with no single matrix. "
            "Use the series matrix file or a GDS file instead."
        )
    rows = rows_of(text)
    preamble, top = _until_table(text.name, rows)
    head, rows = peek(rows, 30)
    dialect = sniff(row.line for row in [top, *head] if not _is_field(row))
    header = trimmed(dialect.split(top.line))
    about_genes = [column for column, title in enumerate(header) if not title.upper().startswith("GSM")]
    block = read_block(text.name, _table_rows(text.name, rows, preamble), dialect, header, text=about_genes)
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
    return Parsed(
        Reading(format="GEO DataSet", orientation="samples in columns"),
        block,
        header,
        {kind: [labels.get(header[column], "") for column in block.columns] for kind, labels in subsets.items()},
        id_column=0,
        source=_credit(*(facts.get(key, "") for key in ("^dataset", "!dataset_platform", "!dataset_title"))),
    )


def _is_field(row: Row) -> bool:
    return row.line.startswith(("!", '"!'))


def _until_table(name: str, rows: Iterator[Row]) -> tuple[list[str], Row]:
    """The lines above the table, and its header."""
    preamble: list[str] = []
    for row in rows:
        if re.match(r'"?ID_REF\b', row.line, re.I):
            return preamble, row
        preamble.append(row.line)
    raise InputError(f"{name} ends before its table of values, which starts with ID_REF. It may be cut short.")


def _table_rows(name: str, rows: Iterator[Row], preamble: list[str]) -> Iterator[Row]:
    """The rows up to the end marker, which a file with a begin marker must have."""
    for row in rows:
        if _is_field(row) and "_table_end" in row.line.lower():
            return
        yield row
    if any("_table_begin" in line.lower() for line in preamble):
        raise InputError(f"{name} is cut short: its table has no end marker. Download it again.")


def _credit(accession: str, platform: str, title: str) -> str:
    return " ".join(filter(None, ("NCBI GEO", accession, platform and f"({platform})"))) + (title and f": {title}")
