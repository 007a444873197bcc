"""Fetch a series or a data set from NCBI's Gene Expression Omnibus by its accession."""

import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.expression import ExpressionData
from ..errors import InputError
from ..reading.source import check_shape, read_bytes
from ..types import Progress, no_progress, part_of
from ..wording import counted, listing
from .download import T, read_remote
from .platforms import read_platform_table, with_symbols
from .read import read_expression

_EMPTY_TABLE = re.compile(rb"!series_matrix_table_begin\s+([^\n!]*)\s*!series_matrix_table_end")

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_SITE_URL = "https://www.ncbi.nlm.nih.gov/geo"

_SECTIONS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}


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


def geo_accession(text: str) -> str:
    """The accession in what somebody typed or pasted: "gse 4290" and the address of its page both give "GSE4290"."""
    found = re.findall(r"(GSE|GDS)[\s:_-]*0*([1-9][0-9]{0,8})(?![0-9]|NNN)", text.upper())
    accessions = {prefix + number for prefix, number in found}
    if len(accessions) > 1:
        raise InputError("Enter one GEO accession at a time.")
    if not accessions:
        raise InputError(
            "Enter the accession of a GEO series, such as GSE4290, or of a data set, such as GDS1962. "
            "The page of a sample (GSM) or a platform (GPL) lists the series that it belongs to."
        )
    return accessions.pop()


def geo_platforms(accession: str) -> tuple[str, ...]:
    """The platforms to choose from, for a series that was run on several. Empty where there is no choice."""
    accession = geo_accession(accession)
    if accession.startswith("GDS"):
        return ()

    def read_listing(path: Path) -> tuple[str, ...]:
        found = set(re.findall(rf"{accession}(?:-(GPL\d+))?_series_matrix\.txt\.gz", path.read_text("latin-1")))
        if not found:
            raise InputError(f"GEO lists no series matrix for {accession}. Look for supplementary files on its page.")
        return tuple(sorted(found - {""}, key=lambda platform: int(platform[3:])))

    return _read_geo(accession, "matrix/", read_listing)


def fetch_geo(accession: str, platform: str | None = None, *, progress: Progress = no_progress) -> ExpressionData:
    """A GEO series (GSE) or data set (GDS), with gene symbols and titles where its platform has them.

    A human sequencing series comes with the read counts that NCBI made from it. Files are cached, so a second call
    needs no network. `platform` is needed only if `geo_platforms` offers several.
    """
    accession = geo_accession(accession)
    platform = "".join((platform or "").split()).upper()
    name = accession
    if offered := geo_platforms(accession):
        platform = platform or (offered[0] if len(offered) == 1 else "")
        if platform not in offered:
            raise InputError(f"Choose one of the platforms of {accession}: {', '.join(offered)}.")
        name = f"{accession}-{platform}"
    file = f"soft/{name}.soft.gz" if accession.startswith("GDS") else f"matrix/{name}_series_matrix.txt.gz"
    found, used = _read_geo(accession, file, _read_matrix, progress=part_of(progress, 0, 2))
    if platform and used and platform != used:
        raise InputError(f"{accession} has only one platform, {used}.")
    if isinstance(found, SequencingSeries):
        data = _with_counts(found, accession, part_of(progress, 1, 2))
    else:
        data = _with_symbols(found, used, part_of(progress, 1, 2)) if used else found
    progress(1)
    return replace(data, name=name)


def _root(default: str) -> str:
    """One mirror stands in for both of NCBI's hosts."""
    return (os.environ.get("ARRAYLAB_GEO_URL") or default).rstrip("/")


def _read_geo(accession: str, file: str, read: Callable[[Path], T], *, progress: Progress = no_progress) -> T:
    """Read a file, or the listing of a folder, that GEO keeps under an accession."""
    prefix, number = accession[:3], accession[3:]
    url = f"{_root(GEO_URL)}/{_SECTIONS[prefix]}/{prefix}{number[:-3]}nnn/{accession}/{file}"
    missing = f"GEO has no public data under {accession}. Check the number; the record may also still be private."
    name = file.partition("/")[2] or f"{accession}_files.html"
    return read_remote(url, name, read, missing=missing, progress=progress)


def _read_matrix(path: Path) -> tuple[ExpressionData | SequencingSeries, str]:
    """What the file holds, and the platform that it names."""
    content = read_bytes(path)
    platform = re.search(rb"!(?:Sample_platform_id|dataset_platform)[\s=\"]+(GPL\d+)", content)
    found = sequencing_series(path.name, content) or read_content(path.name, content)
    return found, platform[1].decode() if platform else ""


def _with_counts(series: SequencingSeries, accession: str, progress: Progress) -> ExpressionData:
    missing = (
        f"{accession} has no table of values, and NCBI has no read counts for it: those are made for human RNA-seq "
        "only. Download the supplementary file from the page of the series, and upload that."
    )
    if not series.may_be_human:
        raise InputError(missing)
    file = f"{accession}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    url = f"{_root(GEO_SITE_URL)}/download/?type=rnaseq_counts&acc={accession}&format=file&file={file}"
    return series.with_counts(read_remote(url, file, read_counts, missing=missing, progress=progress))


def _with_symbols(data: ExpressionData, platform: str, progress: Progress) -> ExpressionData:
    """From GEO's annotation, or else the submitter's table. The values are of use without, so failure is a note."""
    with suppress(InputError):
        table = _read_geo(platform, f"annot/{platform}.annot.gz", _read_annotation, progress=part_of(progress, 0, 2))
        return with_symbols(data, table, f"GEO's annotation of {platform}")
    url = f"{_root(GEO_SITE_URL)}/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
    missing = f"GEO has no annotation file for platform {platform}."
    try:
        table = read_remote(url, f"{platform}.soft", _read_submitted, missing=missing, progress=part_of(progress, 1, 2))
        return with_symbols(data, table, f"The submitter's table of {platform}")
    except InputError as error:
        return replace(data, notes=(*data.notes, f"No gene symbols or titles were added. {error}"))


def _read_annotation(path: Path) -> pd.DataFrame:
    """Only a whole table enters the cache."""
    if b"!platform_table_end" not in read_bytes(path):
        raise InputError(f"GEO's record of {path.stem} has no table of probes, or it arrived cut short.")
    return read_platform_table(path)


def _read_submitted(path: Path) -> pd.DataFrame:
    """NCBI's site may answer a program with a page that asks for proof of being human, and with status 200."""
    if not read_bytes(path).lstrip().startswith(b"^PLATFORM"):
        raise InputError(
            f"GEO sent a web page in place of the table of {path.stem}. Download the full table from the platform's "
            "page in a browser, and add the symbols from that file."
        )
    return _read_annotation(path)
