"""Fetch a series or a data set from NCBI's Gene Expression Omnibus by its accession."""

import csv
import io
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..reading.source import read_bytes
from ..types import Progress, no_progress
from .download import T, read_remote
from .expression import ExpressionData
from .read import read_expression

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"

_SECTIONS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}
_ANNOTATIONS = ("Gene symbol", "Gene title")
_MATRIX_SHARE = 0.8  # of the progress bar; the rest is the platform's annotation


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

    Files are cached, so a second call needs no network. `platform` is needed only if `geo_platforms` offers several.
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
    data, used = _read_geo(accession, file, _read_matrix, progress=lambda share: progress(_MATRIX_SHARE * share))
    if platform and used and platform != used:
        raise InputError(f"{accession} has only one platform, {used}.")
    if used:
        data = _annotated(data, used, lambda share: progress(_MATRIX_SHARE + (1 - _MATRIX_SHARE) * share))
    progress(1)
    return replace(data, name=name)


def _read_geo(accession: str, file: str, read: Callable[[Path], T], *, progress: Progress = no_progress) -> T:
    """Read a file, or the listing of a folder, that GEO keeps under an accession."""
    base = (os.environ.get("ARRAYLAB_GEO_URL") or GEO_URL).rstrip("/")
    prefix, number = accession[:3], accession[3:]
    url = f"{base}/{_SECTIONS[prefix]}/{prefix}{number[:-3]}nnn/{accession}/{file}"
    missing = f"GEO has no public data under {accession}. Check the number; the record may also still be private."
    if prefix == "GPL":
        missing = f"GEO has no annotation file for platform {accession}."
    name = file.partition("/")[2] or f"{accession}_files.html"
    return read_remote(url, name, read, missing=missing, progress=progress)


def _read_matrix(path: Path) -> tuple[ExpressionData, str]:
    """The data, and the platform that the file names."""
    content = read_bytes(path)
    upload = io.BytesIO(content)
    upload.name = path.name
    platform = re.search(rb"!(?:Sample_platform_id|dataset_platform)[\s=\"]+(GPL\d+)", content)
    return read_expression(upload), platform[1].decode() if platform else ""


def _annotated(data: ExpressionData, platform: str, progress: Progress) -> ExpressionData:
    """With the platform's symbols and titles. The values are of use without them, so a failure becomes a note."""
    try:
        annotation = _read_geo(platform, f"annot/{platform}.annot.gz", _read_annotation, progress=progress)
    except InputError as error:
        return replace(data, notes=(*data.notes, f"No gene symbols or titles were added. {error}"))
    genes = data.genes.copy()
    for name, column in annotation.reindex(genes.index).items():
        genes[name] = column.fillna(genes[name]) if name in genes else column
    return replace(data, genes=genes, notes=(*data.notes, f"Gene symbols and titles are GEO's for {platform}."))


def _read_annotation(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_table(
            io.BytesIO(read_bytes(path).partition(b"!platform_table_begin")[2]),
            usecols=["ID", *_ANNOTATIONS],
            dtype="str",
            keep_default_na=False,
            na_values=[""],
            quoting=csv.QUOTE_NONE,
            index_col=False,
            encoding_errors="replace",
        )
    except ValueError as error:
        raise InputError(f"{path.name} is damaged or holds no gene symbols.") from error
    return table.drop_duplicates("ID").set_index("ID")
