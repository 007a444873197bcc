"""What can be loaded by name: named sets, GEO accessions and a laboratory's folder; and what each was measured with."""

import re
from collections import defaultdict
from pathlib import Path

from ..core.expression import ExpressionData
from ..core.identifiers import array_type, without_numbering
from ..errors import InputError
from ..types import Progress, no_progress
from .datasets import DATASETS, load_dataset, load_studies
from .geo import fetch_geo

ACCESSION = re.compile(r"((?:GSE|GDS)\d+)(?:-(GPL\d+))?", re.I)
STUDIES = {
    f"{name}/{study}": (name, place) for name, own in DATASETS.items() for place, study in enumerate(own.studies)
}
"""The set and the place in it, for names such as "breast-er/VDX"."""

_FILE = re.compile(
    r"(?P<stem>.+?)(?P<sheet>[._ -](samples|sample_?sheet|labels|classes|pdata))?"
    r"\.(?P<kind>txt|tsv|csv|xlsx|gct|res|soft|arff|tab|pcl|cdt|cls|h5ad|rds|rda|rdata)(\.(gz|bz2|xz|zip))?",
    re.IGNORECASE,
)
_PROSE = ("readme", "license", "licence", "notice", "notes")

_GENE_IDS = r"ENS[A-Z]*G\d{11}.*"


def is_public(name: str) -> bool:
    return name in DATASETS or name in STUDIES or ACCESSION.fullmatch(name) is not None


def load_public(name: str, *, progress: Progress = no_progress) -> ExpressionData:
    if name in STUDIES:
        dataset, place = STUDIES[name]
        return load_studies(dataset, progress=progress)[place]
    if accession := ACCESSION.fullmatch(name):
        return fetch_geo(accession[1], accession[2], progress=progress)
    if name not in DATASETS:
        raise InputError(f"There is no data set named “{name[:60]}”.")
    return load_dataset(name, progress=progress)


def folder_datasets(folder: str | Path) -> dict[str, tuple[Path, ...]]:
    """The expression files directly in a folder, by file name, each followed by its labels if it has any.

    The labels of `study.gct` are `study.cls`, `study_samples.csv` or the like, or a far smaller table such as
    `study.csv`. No file is opened. Hidden files and links that lead out of the folder are passed over.
    """
    root = Path(folder).expanduser().resolve()
    try:
        sizes = {path: size for path in sorted(root.iterdir()) if (size := _offered_size(path, root)) is not None}
    except OSError as error:
        raise InputError(f"The data folder {folder} cannot be read: {error.strerror}.") from error

    studies: dict[str, dict[Path, re.Match[str]]] = defaultdict(dict)
    for path in sizes:
        if (name := _FILE.fullmatch(path.name)) and name["stem"].lower() not in _PROSE:
            studies[name["stem"].lower()][path] = name

    datasets: dict[str, tuple[Path, ...]] = {}
    for files in studies.values():
        largest = max(sizes[path] for path in files)
        labels = [path for path, name in files.items() if _holds_labels(name, sizes[path], largest)]
        datasets |= {path.name: (path, *labels[:1]) for path in files if path not in labels}
    return datasets


def _offered_size(path: Path, root: Path) -> int | None:
    """The size of a file that may be offered. None for anything else, and for a file that was just moved away."""
    if not path.is_file() or not (target := path.resolve()).is_relative_to(root):
        return None
    if any(part.startswith((".", "~$")) for part in (path.name, *target.relative_to(root).parts)):
        return None
    try:
        return path.stat().st_size
    except OSError:
        return None


def _holds_labels(name: re.Match[str], size: int, largest: int) -> bool:
    """Whether a file labels another of the same stem. `tumour_samples.csv` on its own is taken for a matrix."""
    if name["kind"].lower() == "cls":
        return True
    if name["sheet"]:
        return size < largest
    return name.string.lower().endswith((".txt", ".tsv", ".csv", ".xlsx")) and size < largest / 4


def platform_name(data: ExpressionData) -> str:
    """As far as the data's source or its ids tell; else empty."""
    known = (own for dataset in DATASETS.values() for own in (dataset, *dataset.parts))
    if named := next((own.platform for own in known if own.citation == data.source), ""):
        return named
    maker = array_type(data.genes.index)
    if accession := re.search(r"GPL\d+", data.source):
        return f"{maker} (GEO platform {accession[0]})" if maker else f"GEO platform {accession[0]}"
    return maker


def row_noun(data: ExpressionData, kind: str) -> str:
    """What a row of values of this `kind` is: a "gene", a "probe" or, where the ids do not tell, a "feature"."""
    if array_type(data.genes.index):
        return "probe"
    symbols = data.symbols[data.symbols != ""]
    if data.genes.index.astype("str").str.fullmatch(_GENE_IDS).mean() > 0.5 or (kind == "counts" and len(symbols)):
        return "gene"
    if (symbols.str.upper() == without_numbering(symbols.index).str.upper()).sum() > len(data.genes) / 2:
        return "gene" if symbols.duplicated().mean() < 0.05 else "probe"
    return "probe" if kind != "counts" and platform_name(data) else "feature"
