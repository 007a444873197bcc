"""GEO's DataSet SOFT file, and what a series matrix shares with it."""

import re
from collections import defaultdict

from ...errors import InputError
from ..assemble import Parsed
from ..options import Reading
from ..tables.parse import parse_matrix
from ..tables.table import Table, table_at
from ..tables.text import Text

_TABLE_START = re.compile(r'"?ID_REF\b', re.I)
_TABLE_END = re.compile(r'"?!\w*_table_end', re.I)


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
    preamble, table = fields_and_table(text)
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
    source = credit(*(facts.get(key, "") for key in ("^dataset", "!dataset_platform", "!dataset_title")))
    return Parsed(Reading(format="GEO DataSet"), block, header, about_samples, id_column=0, source=source)


def fields_and_table(text: Text) -> tuple[list[str], Table]:
    """The lines above the table, and the table up to the end marker, which a file with a begin marker must have."""
    start = next((place for place, row in enumerate(text.rows) if _TABLE_START.match(row.line)), None)
    if start is None:
        raise InputError(f"{text.name} ends before its table of values, which starts with ID_REF. It may be cut short.")
    preamble, rows = [row.line for row in text.rows[:start]], text.rows[start:]
    end = next((place for place, row in enumerate(rows) if _TABLE_END.match(row.line)), None)
    if end is None and any("_table_begin" in line.lower() for line in preamble):
        raise InputError(f"{text.name} is cut short: its table has no end marker. Download it again.")
    return preamble, table_at(text, rows[:end])


def credit(accession: str, platform: str, title: str) -> str:
    return " ".join(filter(None, ("NCBI GEO", accession, platform and f"({platform})"))) + (title and f": {title}")
