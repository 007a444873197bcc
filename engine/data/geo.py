"""Fetch a series or a data set from NCBI's Gene Expression Omnibus by its accession."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ..core.expression import ExpressionData
from ..errors import InputError
from ..reading.assemble import sample_table, with_class
from ..reading.files import open_text
from ..reading.formats.geo import sample_columns, series_credit
from ..reading.labels import tidied
from ..reading.limits import within_limits
from ..reading.options import NotAMatrixError, Reading, ReadOptions
from ..reading.source import Source, is_web_page, read_bytes, source_name
from ..types import Progress, no_progress, part_of
from ..wording import counted, listing
from .download import T, read_remote
from .platforms import add_symbols
from .read import read_expression

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
GEO_SITE_URL = "https://www.ncbi.nlm.nih.gov/geo"

_SECTIONS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}
_LABELS_ONLY = 500_000  # bytes; a series matrix that is larger has values


@dataclass(frozen=True, eq=False)
class _Sequencing:
    """A series matrix that holds only the labels, since NCBI keeps the read counts apart."""

    samples: pd.DataFrame
    source: str
    may_be_human: bool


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
    """The platforms to choose from, for a series that was run on several arrays. Empty where there is no choice."""
    accession = geo_accession(accession)
    platforms = _listed_platforms(accession)
    return () if _sequencing_parts(accession, platforms) else platforms


def fetch_geo(accession: str, platform: str | None = None, *, progress: Progress = no_progress) -> ExpressionData:
    """A GEO series (GSE) or data set (GDS), with gene symbols and titles where its platform has them.

    A human sequencing series comes with the read counts that NCBI made from it, and with its instruments as batches if
    it has several. Files are cached, so a second call needs no network. `platform` is needed only if `geo_platforms`
    offers several.
    """
    accession = geo_accession(accession)
    platform, name = "".join((platform or "").split()).upper(), accession
    if offered := _listed_platforms(accession):
        if not platform and (parts := _sequencing_parts(accession, offered)):
            return replace(_with_counts(parts, accession, progress), name=name)
        platform = platform or (offered[0] if len(offered) == 1 else "")
        if platform not in offered:
            raise InputError(f"Choose one of the platforms of {accession}: {', '.join(offered)}.")
        name = f"{accession}-{platform}"
    file = f"soft/{name}.soft.gz" if accession.startswith("GDS") else f"matrix/{name}_series_matrix.txt.gz"
    found, used = _read_geo(accession, file, _read_matrix, progress=part_of(progress, 0, 2))
    if platform and used and platform != used:
        raise InputError(f"{accession} has only one platform, {used}.")
    if isinstance(found, _Sequencing):
        data = _with_counts([found], accession, part_of(progress, 1, 2))
    else:
        data = _with_symbols(found, used, part_of(progress, 1, 2)) if used else found
    progress(1)
    return replace(data, name=name)


def _root(default: str) -> str:
    """One mirror stands in for both of NCBI's hosts."""
    return (os.environ.get("ARRAYLAB_GEO_URL") or default).rstrip("/")


def _read_geo(
    accession: str, file: str, read: Callable[[Source], T], *, most: int | None = None, progress: Progress = no_progress
) -> T:
    """Read a file, or the listing of a folder, that GEO keeps under an accession."""
    prefix, number = accession[:3], accession[3:]
    url = f"{_root(GEO_URL)}/{_SECTIONS[prefix]}/{prefix}{number[:-3]}nnn/{accession}/{file}"
    missing = f"GEO has no public data under {accession}. Check the number; the record may also still be private."
    name = file.partition("/")[2] or f"{accession}_files.html"
    return read_remote(url, name, read, missing=missing, most=most, progress=progress)


def _web_page_error(wanted: str) -> InputError:
    return InputError(
        f"A web page came in place of {wanted}. NCBI may be turning programs away, or your network may want you to "
        "sign in. Try again later, or download the file in a browser and upload it."
    )


def _listed_platforms(accession: str) -> tuple[str, ...]:
    """Those that have a series matrix of their own, as each has if there are several."""
    if accession.startswith("GDS"):
        return ()
    return _read_geo(accession, "matrix/", partial(within_limits, partial(_parse_listing, accession)))


def _parse_listing(accession: str, source: Source) -> tuple[str, ...]:
    content = read_bytes(source)
    found = set(re.findall(rf"{accession}(?:-(GPL\d+))?_series_matrix\.txt\.gz", content.decode("latin-1")))
    if not found and is_web_page(content) and b"Index of" not in content:
        raise _web_page_error(f"GEO's list of the files of {accession}")
    if not found:
        raise InputError(f"GEO lists no series matrix for {accession}. Look for supplementary files on its page.")
    return tuple(sorted(found - {""}, key=lambda platform: int(platform[3:])))


def _read_matrix(source: Source) -> tuple[ExpressionData | _Sequencing, str]:
    """What the file holds, and the platform that it names."""
    return within_limits(_parse_matrix, source)


def _parse_matrix(source: Source) -> tuple[ExpressionData | _Sequencing, str]:
    if is_web_page(content := read_bytes(source)):
        raise _web_page_error(source_name(source))
    named = re.search(rb"!(?:Sample_platform_id|dataset_platform)[\s=\"]+(GPL\d+)", content)
    species = re.search(rb"!Sample_taxid_ch1.*", content)
    platform, may_be_human = (
        named[1].decode() if named else "",
        not species or b"9606" in re.findall(rb"\d+", species[0]),
    )
    del content, named, species
    with suppress(NotAMatrixError):
        return read_expression(source), platform
    text = open_text(source)
    (_, *samples), *columns = sample_columns(text)
    table = pd.DataFrame({title: cells for title, *cells in columns}, samples)
    return _Sequencing(table, series_credit(text), may_be_human), platform


def _sequencing_parts(accession: str, platforms: Sequence[str]) -> list[_Sequencing]:
    """The series on each of several platforms, if all of them are sequencers."""
    parts = []
    for platform in platforms if len(platforms) > 1 else ():
        try:
            file = f"matrix/{accession}-{platform}_series_matrix.txt.gz"
            part, _ = _read_geo(accession, file, _read_matrix, most=_LABELS_ONLY)
        except InputError:
            return []
        if not isinstance(part, _Sequencing):
            return []
        parts.append(replace(part, samples=part.samples.assign(instrument=part.samples.get("instrument", platform))))
    return parts


def _with_counts(parts: Sequence[_Sequencing], accession: str, progress: Progress) -> ExpressionData:
    """The series' samples that NCBI has counts of, with their labels."""
    advice = "Download the supplementary file from the page of the series, and upload it with the series matrix."
    missing = (
        f"{accession} has no table of values, and NCBI has no read counts for it: those are made for human RNA-seq "
        f"only. {advice}"
    )
    if not any(part.may_be_human for part in parts):
        raise InputError(missing)
    file = f"{accession}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    url = f"{_root(GEO_SITE_URL)}/download/?type=rnaseq_counts&acc={accession}&format=file&file={file}"
    counts = read_remote(url, file, partial(within_limits, _parse_counts), missing=missing, progress=progress)
    described = pd.concat([part.samples for part in parts]).fillna("")
    if not len(present := described[described.index.isin(counts.samples.index)]):
        raise InputError(f"NCBI's read counts have none of the samples of {accession}. {advice}")
    samples = sample_table(present.to_dict("list"), pd.Index(present.index, dtype="str"))
    notes = ["The values are NCBI's read counts for this series, on the genome GRCh38.p13."]
    if len(absent := described.index.difference(present.index, sort=False)):
        lacking = (
            f"{counted(len(absent), 'sample')}, as happens when reads align badly: {listing(absent, quoted=False)}"
        )
        notes.append(f"NCBI has no counts for {lacking}.")
    has_instruments = "instrument" in samples and samples["instrument"].nunique() > 1
    data = ExpressionData(
        counts.values.loc[samples.index],
        samples.drop(columns="platform_id" if has_instruments else "instrument", errors="ignore"),
        pd.DataFrame({"Entrez id": counts.values.columns}, counts.values.columns),
        source=re.sub(r" \(GPL\d+\)", "", parts[0].source, count=1) if len(parts) > 1 else parts[0].source,
        notes=tuple(notes),
        roles={"instrument": "batch"} if has_instruments else {},
    )
    return tidied((with_class(data, data.samples.drop(columns=list(data.roles))), Reading(format="")))[0]


def _parse_counts(source: Source) -> ExpressionData:
    """NCBI's table: genes by Entrez id, and a column for each sample."""
    if not read_bytes(source).startswith(b"GeneID\t"):
        raise _web_page_error("the read counts of this series, which NCBI may not have")
    try:
        return read_expression(source, options=ReadOptions(orientation="samples in columns", annotations=("GeneID",)))
    except InputError as error:
        raise InputError(f"The download of {source_name(source)} is damaged. {error}") from error


def _with_symbols(data: ExpressionData, platform: str, progress: Progress) -> ExpressionData:
    """From GEO's annotation, or else the submitter's table. The values are of use without, so failure is a note."""

    def read(origin: str, source: Source) -> ExpressionData:
        within_limits(partial(_check_platform_table, platform), source)
        return add_symbols(data, source, origin=f"{origin} of {platform}")

    with suppress(InputError):
        file = f"annot/{platform}.annot.gz"
        return _read_geo(platform, file, partial(read, "GEO's annotation"), progress=part_of(progress, 0, 2))
    url = f"{_root(GEO_SITE_URL)}/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
    missing, submitted = f"GEO has no annotation file for platform {platform}.", partial(read, "The submitter's table")
    try:
        return read_remote(url, f"{platform}.soft", submitted, missing=missing, progress=part_of(progress, 1, 2))
    except InputError as error:
        return replace(data, notes=(*data.notes, f"No gene symbols or titles were added. {error}"))


def _check_platform_table(platform: str, source: Source) -> None:
    """Only a whole table enters the cache."""
    if is_web_page(content := read_bytes(source)):
        raise _web_page_error(f"the table of {platform}")
    if b"!platform_table_end" not in content:
        raise InputError(f"GEO's record of {platform} has no table of probes, or it arrived cut short.")
