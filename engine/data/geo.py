"""Fetch a series or a data set from NCBI's Gene Expression Omnibus by its accession."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..reading.source import read_bytes
from ..types import Progress, no_progress, part_of
from .download import T, read_remote
from .expression import ExpressionData
from .geo_counts import SequencingSeries, read_content, read_counts, sequencing_series
from .platforms import read_platform_table, with_symbols

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_SITE_URL = "https://www.ncbi.nlm.nih.gov/geo"

_SECTIONS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}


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
