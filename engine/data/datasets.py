"""The named data sets, which bundle/datasets.toml lists, and how the files of each are laid out."""

import hashlib
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import numpy as np
import pandas as pd

from ..core.annotations import Role
from ..core.expression import ExpressionData
from ..core.shared_genes import match_genes
from ..errors import InputError
from ..reading.formats.r_objects import read_r_object
from ..reading.source import Source, in_memory, read_bytes, stored_bytes
from ..types import Array, Progress, no_progress, part_of
from .download import cache_folder, read_remote

DATA_URL = "https://raw.githubusercontent.com"

BUNDLE = Path(__file__).parent / "bundle"
DEFAULT_DATASET = "childhood-all"
"""The set that the dashboard opens on: on it, every slider of the four papers visibly does something."""

T = TypeVar("T")


@dataclass(frozen=True)
class RemoteFile(Generic[T]):
    """A file at a fixed commit of a public repository. It is parsed only if it is exactly the published file."""

    path: str
    sha256: str
    parse: Callable[[IO[bytes]], T]

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def is_cached(self) -> bool:
        return (cache_folder() / self.name).is_file()

    def load(self, progress: Progress = no_progress) -> T:
        base = (os.environ.get("ARRAYLAB_DATA_URL") or DATA_URL).rstrip("/")
        return read_remote(f"{base}/{self.path}", self.name, self._read, progress=progress)

    def _read(self, source: Source) -> T:
        if hashlib.sha256(content := stored_bytes(source)).hexdigest() != self.sha256:
            raise InputError(f"The download of {self.name} is not the published file: its checksum differs. Try again.")
        return self.parse(in_memory(self.name, content))


def as_data(values: pd.DataFrame, samples: pd.DataFrame, genes: pd.DataFrame | None = None) -> ExpressionData:
    """Tables that are in the same order. `samples` carries the sample names, and `values` the gene ids."""
    names, ids = pd.Index(samples.index, dtype="str", name="sample"), pd.Index(values.columns, dtype="str", name="gene")
    return ExpressionData(
        pd.DataFrame(np.ascontiguousarray(values.to_numpy(float)), index=names, columns=ids, copy=False),
        samples.set_axis(names),
        pd.DataFrame(index=ids) if genes is None else genes.set_axis(ids),
    )


def _golub(file: IO[bytes]) -> ExpressionData:
    """Rows are named by patient number. Cell type and hospital are not in the file; they go by that number."""
    study = _r_objects(file)["golub"]
    values = study["x"].to_pandas()
    patient = values.index.astype(int).to_numpy()
    classes = np.asarray(study["y"])
    lineage = np.where(np.isin(patient, [2, 3, 6, 9, 10, 11, 14, 23, 67]), "T-ALL", "B-ALL")
    hospitals = {"CALGB": np.r_[28:39, 50:54], "St-Jude": np.r_[54:62], "CCG": np.r_[62:67]}
    samples = pd.DataFrame(
        {
            "class": classes,
            "split": np.where(patient <= 38, "train", "test"),
            "subtype": np.where(classes == "ALL", lineage, "AML"),
            "source": np.select([np.isin(patient, numbers) for numbers in hospitals.values()], list(hospitals), "DFCI"),
        },
        index=[f"S{number:02}" for number in patient],
    )
    order = np.argsort(patient)
    return as_data(values.iloc[order], samples.iloc[order])


def _hedenfalk(file: IO[bytes]) -> ExpressionData:
    """Genes in rows, without ids. A column's name starts with its class."""
    values = _r_objects(file)["hedenf"].T
    values.columns = [f"row{number:04}" for number in range(1, values.shape[1] + 1)]
    classes = [name[:5] if name.startswith("BRCA") else "sporadic" for name in values.index]
    return as_data(values, pd.DataFrame({"class": classes}, index=values.index))


def _mll(file: IO[bytes]) -> ExpressionData:
    values = pd.read_csv(file)
    classes = values.pop("class").to_numpy()
    return as_data(values, _numbered_samples(classes, training=np.r_[1:21, 25:42, 45:65]))


def _gordon(file: IO[bytes]) -> ExpressionData:
    study = _r_objects(file)["gordon"]
    classes = np.where(np.asarray(study["y"]) == "mesothelioma", "MPM", "ADCA")
    training = np.r_[1:4, 5, 6, 13:24, 45, 53, 65, 72, 87, 101, 116, 129, 134, 152, 162, 165, 172, 175, 178, 180]
    return as_data(study["x"].to_pandas(), _numbered_samples(classes, training=training))


def _breast(file: IO[bytes], *, follow_up: bool = False) -> ExpressionData:
    """The values, patients and probes are three objects. The symbols in the file are old, so Entrez ids are kept."""
    objects = {title.partition(".")[0]: content for title, content in _r_objects(file).items()}
    values, patients, probes = objects["data"], objects["demo"], objects["annot"]
    samples = pd.DataFrame(
        {
            "class": patients["er"].map({0: "ER-negative", 1: "ER-positive"}).astype("str"),
            "grade": patients["grade"].astype("Int64").astype("str"),
            "age": patients["age"].astype(float),
        }
    )
    if follow_up:
        samples = samples.assign(
            size=patients["size"].astype(float), node=patients["node"].astype("Int64").astype("str")
        )
        for endpoint in ("DMFS", "OS"):
            samples[f"{endpoint} (days)"] = patients[f"t.{endpoint.lower()}"].astype(float)
            samples[f"{endpoint} event"] = patients[f"e.{endpoint.lower()}"].astype("Int64").astype("str")
        samples = samples.dropna(axis=1, how="all")
    genes = pd.DataFrame({"Entrez id": probes["EntrezGene.ID"].astype("Int64").astype("str")})
    return as_data(values.to_pandas(), samples, genes)


def _hapmap(file: IO[bytes]) -> ExpressionData:
    study = read_r_object(file.name, read_bytes(file)).data
    return as_data(study.values, study.samples[["gender", "population"]].rename(columns={"gender": "class"}))


def _counts(file: IO[bytes]) -> ExpressionData:
    values = pd.read_csv(file, sep="," if file.name.endswith(".csv") else "\t", index_col=0).T
    return as_data(values, pd.DataFrame(index=values.index))


def _airway_samples(file: IO[bytes]) -> pd.DataFrame:
    return pd.read_csv(file, dtype="str", index_col="id")[["dex", "celltype"]]


def _pasilla_samples(file: IO[bytes]) -> pd.DataFrame:
    samples = pd.read_csv(file, dtype="str", index_col="file")[["condition", "type"]]
    return samples.set_axis(samples.index.str.removesuffix("fb"))


def _numbered_samples(classes: Array, *, training: Array) -> pd.DataFrame:
    """Annotations for a file whose samples have only row numbers, counted from 1."""
    rows = np.arange(1, len(classes) + 1)
    split = np.where(np.isin(rows, training), "train", "test")
    return pd.DataFrame({"class": classes, "split": split}, index=[f"S{row:03}" for row in rows])


def _r_objects(file: IO[bytes]) -> dict[str, Any]:
    import rdata  # slow to import, and most sessions never need it

    parsed = rdata.parser.parse_data(read_bytes(file), extension=".rda")
    return rdata.conversion.convert(parsed, default_encoding="ascii")


_LAYOUTS: dict[str, Callable[[IO[bytes]], Any]] = {
    "golub": _golub,
    "hedenfalk": _hedenfalk,
    "mll": _mll,
    "gordon": _gordon,
    "breast": _breast,
    "breast with follow-up": partial(_breast, follow_up=True),
    "hapmap": _hapmap,
    "counts": _counts,
    "airway samples": _airway_samples,
    "pasilla samples": _pasilla_samples,
}


@dataclass(frozen=True)
class Dataset:
    """A published study that `load_dataset` knows by name, or several of one question, which are its `parts`.

    Attributes:
        roles: the part that annotations play in its design. The others play none.
        sheet: the samples' annotations, where they are in another file than the values.
    """

    name: str
    title: str
    citation: str
    platform: str
    notes: tuple[str, ...] = ()
    outsiders: tuple[str, ...] = ()
    roles: Mapping[str, Role] = field(default_factory=lambda: {"class": "class"})
    references: Mapping[str, str] = field(default_factory=dict)
    log_base: float | None = 2.0
    remote: RemoteFile[ExpressionData] | None = None
    sheet: RemoteFile[pd.DataFrame] | None = None
    parts: tuple["Dataset", ...] = ()

    @property
    def studies(self) -> tuple[str, ...]:
        """The names of the separate studies, if it has several."""
        return tuple(part.name for part in self.parts)

    @property
    def bundled(self) -> bool:
        """Whether the data ships with ArrayLab. Otherwise it is downloaded once."""
        return not self.files

    @property
    def is_ready(self) -> bool:
        """Whether it loads without the network."""
        return all(file.is_cached for file in self.files)

    @property
    def files(self) -> list[RemoteFile[Any]]:
        """What has to be downloaded."""
        return [file for own in (self, *self.parts) for file in (own.remote, own.sheet) if file]


def _from_entry(entry: dict[str, Any]) -> Dataset:
    parts = tuple(map(_from_entry, entry.get("parts", ())))
    files = {
        key: RemoteFile(own["path"], own["sha256"], _LAYOUTS[own["layout"]])
        for key in ("remote", "sheet")
        if (own := entry.get(key))
    }
    lists = {key: tuple(entry.get(key, ())) for key in ("notes", "outsiders")}
    entry = {"citation": "; ".join(part.citation for part in parts), **entry, **files, **lists, "parts": parts}
    entry["log_base"] = entry.get("log_base", 2.0) or None
    return Dataset(**entry)


DATASETS = {
    entry["name"]: _from_entry(entry) for entry in tomllib.loads((BUNDLE / "datasets.toml").read_text("utf-8"))["sets"]
}


def load_dataset(name: str = "srbct", *, progress: Progress = no_progress) -> ExpressionData:
    """Load one of `DATASETS`. A set that is not bundled is downloaded the first time, reporting to `progress`.

    A set of two studies comes as one table, with the annotation `study` as its batch.
    """
    dataset = _dataset(name)
    if dataset.parts:
        data = _pooled(load_studies(name, progress=progress))
    else:
        data = dataset.remote.load(progress) if dataset.remote else _read_bundled(BUNDLE / name)
    if dataset.sheet:
        data = replace(data, samples=dataset.sheet.load().reindex(data.samples.index))
    return _described(data, dataset)


def load_studies(name: str, *, progress: Progress = no_progress) -> tuple[ExpressionData, ...]:
    """The studies of one of `DATASETS`, each on its own. Most sets are a single study."""
    parts = _dataset(name).parts
    if not parts:
        return (load_dataset(name, progress=progress),)
    return tuple(
        _described(part.remote.load(part_of(progress, place, len(parts))), part)
        for place, part in enumerate(parts)
        if part.remote
    )


def _dataset(name: str) -> Dataset:
    if name not in DATASETS:
        raise InputError(f"There is no data set named {name!r}. Choose one of: {', '.join(DATASETS)}.")
    return DATASETS[name]


def _described(data: ExpressionData, dataset: Dataset) -> ExpressionData:
    """A published split is not among the roles: it stays on offer, and the default is to cross-validate all samples."""
    roles: dict[str, Role] = {**dataset.roles, "study": "batch"} if dataset.parts else {**dataset.roles}
    return replace(
        data,
        name=dataset.name,
        source=dataset.citation,
        notes=dataset.notes,
        label=next(title for title, role in roles.items() if role == "class"),
        outsiders=dataset.outsiders,
        references=dataset.references,
        log_base=dataset.log_base,
    ).with_roles(roles)


def _pooled(studies: Sequence[ExpressionData]) -> ExpressionData:
    match = match_genes(studies)
    samples = pd.concat([study.samples.assign(study=study.name) for study in studies])
    return as_data(pd.concat(match.tables), samples, studies[0].genes.iloc[match.columns[0]])


def _read_bundled(folder: Path) -> ExpressionData:
    values = pd.read_table(folder / "expression.tsv.gz", dtype={"gene": "str"}, index_col="gene")
    values.index = values.index.fillna("unnamed")  # one SRBCT gene has no clone id
    samples = pd.read_table(folder / "samples.tsv", dtype="str", index_col="sample")
    about = folder / "genes.tsv"
    genes = pd.read_table(about, dtype="str", index_col="gene").reindex(values.index) if about.exists() else None
    return as_data(values.T, samples, genes)
