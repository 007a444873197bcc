"""Offer the files of a folder as data sets."""

import re
from collections import defaultdict
from pathlib import Path

from ..errors import InputError

_FILE = re.compile(
    r"(?P<stem>.+?)(?P<sheet>[._ -](samples|sample_?sheet|labels|classes|pdata))?"
    r"\.(?P<kind>txt|tsv|csv|xlsx|gct|res|soft|arff|tab|pcl|cdt|cls|h5ad|rds|rda|rdata)(\.(gz|bz2|xz|zip))?",
    re.IGNORECASE,
)
_PROSE = ("readme", "license", "licence", "notice", "notes")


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
