"""A GEO sequencing series: its series matrix holds only the labels, and NCBI keeps the read counts apart."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.limits import check_shape
from ..reading.source import read_bytes
from ..wording import counted, listing
from .expression import ExpressionData
from .read import read_expression

_EMPTY_TABLE = re.compile(rb"!series_matrix_table_begin\s+([^\n!]*)\s*!series_matrix_table_end")


@dataclass(frozen=True)
class SequencingSeries:
    """A series matrix whose table has no rows. `fields` is all that stands above the table."""

    name: str
    fields: bytes
    samples: tuple[str, ...]

    @property
    def may_be_human(self) -> bool:
        species = re.search(rb"!Sample_taxid_ch1.*", self.fields)
        return species is None or b"9606" in re.findall(rb"\d+", species[0])

    def with_counts(self, counts: pd.DataFrame) -> ExpressionData:
        """The series' samples that are among the columns of `counts`, with their labels."""
        if not (present := [sample for sample in self.samples if sample in counts]):
            raise InputError(
                f"NCBI's read counts have none of the samples of {self.name}. Download the supplementary file from "
                "the page of the series, and upload that."
            )
        some = counts[present].head(100).to_csv(sep="\t", index_label="ID_REF", lineterminator="\n")
        table = f"!series_matrix_table_begin\n{some}!series_matrix_table_end\n"
        labelled = read_content(self.name, self.fields + table.encode())
        ids = pd.Index(counts.index, dtype="str").rename(None)
        values = np.ascontiguousarray(counts[labelled.samples.index].to_numpy(float).T)
        notes = ["The values are NCBI's read counts for this series, on the genome GRCh38.p13."]
        if absent := [sample for sample in self.samples if sample not in counts]:
            notes.append(
                f"NCBI has no counts for {counted(len(absent), 'sample')}, as happens when reads align badly: "
                f"{listing(absent, quoted=False)}."
            )
        return replace(
            labelled,
            values=pd.DataFrame(values, labelled.samples.index, ids, copy=False),
            genes=pd.DataFrame({"Entrez id": ids}, index=ids),
            notes=(*labelled.notes, *notes),
        )


def sequencing_series(name: str, content: bytes) -> SequencingSeries | None:
    """None for a file that has values of its own."""
    if table := _EMPTY_TABLE.search(content):
        fields = content[: table.start()]
        named = re.search(rb"!Sample_geo_accession.*", fields) or table
        return SequencingSeries(name, fields, tuple(re.findall(r"GSM\d+", named[0].decode("latin-1"))))
    return None


def read_content(name: str, content: bytes) -> ExpressionData:
    file = io.BytesIO(content)
    file.name = name
    return read_expression(file)


def read_counts(path: Path) -> pd.DataFrame:
    """NCBI's table: genes by Entrez id, and a column for each sample."""
    content = read_bytes(path)
    if not content.startswith(b"GeneID\t"):
        raise InputError(
            "NCBI sent a web page in place of the read counts of this series. It may have none, or it may be turning "
            "programs away. Download the counts or the supplementary file from the series' page, and upload that."
        )
    check_shape(path.name, genes=content.count(b"\n") - 1, samples=content.count(b"\t", 0, content.find(b"\n")))
    try:
        return pd.read_table(io.BytesIO(content), index_col="GeneID", dtype="int64")
    except (ValueError, OverflowError) as error:
        raise InputError(f"The download of {path.name} is damaged. Try again.") from error
