"""The named data sets: what each is, where its files are kept, and how they are laid out."""

import hashlib
import math
import os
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


_DATAMICROARRAY = "ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data"
_GENEFU = "bioc/genefu/1ef27ec808243b898edd4e61d1a2436bb947d0b7/data"
_WORKSHOPS = "bioconnector/workshops/68ff3e4868b0e5673a1c4399828a3e0adc72f8e4/data"
_PASILLA = "bioc/pasilla/4cc6f81b09f71f3db279dac4164fe728f0c7dbb2/inst/extdata"
_TWEEDESEQ = "bioc/tweeDEseqCountData/25ac306fbf1a9073ef84aa66dcf3f47e9315dfaf/data"

GOLUB = RemoteFile(
    f"{_DATAMICROARRAY}/golub.RData", "594f5507597fb2352d210c803a88a218fbf6d1f2705372029e5738815216747b", _golub
)
GORDON = RemoteFile(
    f"{_DATAMICROARRAY}/gordon.RData", "09173f9c7b7d30bbbeca08b945755a03ad7601f4560bb185d47e3e441fc096f3", _gordon
)
HEDENFALK = RemoteFile(
    "RostyslavMaiboroda/mixvconc/cfd955ca0f3e3e68770f3cdde81e860aea0cb5ed/data/hedenf.rda",
    "310fa0ba84844c60747d4f5f3bbe5a41724589dd50dd6b182e19a3d0d7ef1deb",
    _hedenfalk,
)
MLL = RemoteFile(
    "kalyaniuniversity/mgx-datasets/ba249f8d9ab2cc4099001bc07d5e0f01944a4d23/MLL/datasets/mll-leukemia.csv",
    "630a28a88cb9f82bc14d8a8fd69ff26ef710533c211f650ea89f14bdf0e03bbd",
    _mll,
)
VDX = RemoteFile(f"{_GENEFU}/vdxs.rda", "92a22d4b2811f2cb40620ab20190d3287e9b8c91ce2f6b52de058c5267bd2fab", _breast)
EXPO = RemoteFile(f"{_GENEFU}/expos.rda", "5da68919b465bba817ad7896b1bf0ac75f6e89073ce4c89bcc94451f3238b369", _breast)
NKI = RemoteFile(
    f"{_GENEFU}/nkis.rda",
    "795f7ca8248e60cdebf188427dd13f6c199ff1b260254fd3600b19dde2b5a41a",
    partial(_breast, follow_up=True),
)
AIRWAY = RemoteFile(
    f"{_WORKSHOPS}/airway_rawcounts.csv", "504f3148e23e84061f3f28d109a37732ccc9f1f8e4833b00b105307f2f8eb326", _counts
)
AIRWAY_SAMPLES = RemoteFile(
    f"{_WORKSHOPS}/airway_metadata.csv",
    "05bd7e78a0ca5b2a2f60ec715296381ca19f31a8c5a51e70c9f60583fa9fcf97",
    _airway_samples,
)
PASILLA = RemoteFile(
    f"{_PASILLA}/pasilla_gene_counts.tsv", "ea0dafbfcc600559644cfe7dd5cc8de809d631eb64ba3089aaa25c2fa0954dad", _counts
)
PASILLA_SAMPLES = RemoteFile(
    f"{_PASILLA}/pasilla_sample_annotation.csv",
    "1844f871ca5d750f41685c73b87bd7dda291ec0d52304c1afb46a17ae88db745",
    _pasilla_samples,
)
PICKRELL = RemoteFile(
    f"{_TWEEDESEQ}/pickrell.rda", "4245c2b456dcb1b4e63240059e7bded1393dcec0f5452959f19dc511749bd613", _hapmap
)
MONTGOMERY = RemoteFile(
    f"{_TWEEDESEQ}/montgomery.rda", "4817c003fec8f3c7a9167e13a48362536c803c96bfc7c19e76230bba48f0c9c9", _hapmap
)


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


_SUBSET = (
    "These are the genes kept by de Souto et al. (2008, BMC Bioinformatics 9:497), with intensities clipped to "
    "10–16,000. Genes have other neighbours than on the chip, so spectral and wavelet results differ from those on "
    "the full array."
)
_GOLUB = "Golub et al. (1999), Science 286:531"
_PROBES = "Values are log2 intensities of 966 probes from published signatures, which are not a random sample of genes."
_READS = "Values are read counts of lymphoblastoid cell lines, from ReCount. The class is the donor's sex."

_VDX = Dataset(
    "VDX",
    "Breast tumours on Affymetrix U133A",
    "Wang et al. (2005), Lancet 365:671, and Minn et al. (2007), PNAS 104:6740",
    "Affymetrix U133A arrays",
    notes=(_PROBES, "VDX was measured on Affymetrix U133A."),
    remote=VDX,
)
_EXPO = Dataset(
    "expO",
    "Breast tumours on Affymetrix U133 Plus 2",
    "Expression Project for Oncology, GEO GSE2109",
    "Affymetrix U133 Plus 2 arrays",
    notes=(
        _PROBES,
        "expO was measured on Affymetrix U133 Plus 2. Its 107 tumours of unknown status have no class.",
        "GSM53027 and GSM53059 are nearly identical but differ in status, in the published data too.",
    ),
    remote=EXPO,
)
_FOLLOW_UP: dict[str, Role] = {"class": "class", "DMFS (days)": "time", "DMFS event": "event"}
_OPTIMISTIC = (
    "Figures on this set are optimistic: its genes come from published signatures, some of which were found in these "
    "very patients."
)
_ENDPOINT = "DMFS is survival free of distant metastasis. The class is the oestrogen receptor status."
_VDX_FOLLOWED = replace(
    _VDX,
    notes=(_OPTIMISTIC, _ENDPOINT, "VDX has log2 intensities, and gives the size of a tumour only in whole numbers."),
    roles=_FOLLOW_UP,
    remote=replace(VDX, parse=partial(_breast, follow_up=True)),
)
_NKI = Dataset(
    "NKI",
    "Breast tumours on Agilent arrays",
    "van 't Veer et al. (2002), Nature 415:530, and van de Vijver et al. (2002), N Engl J Med 347:1999",
    "two-colour Agilent arrays",
    notes=(
        _OPTIMISTIC,
        _ENDPOINT,
        "NKI has log10 ratios, and overall survival (OS) too. Four of its patients have no follow-up.",
    ),
    roles={**_FOLLOW_UP, "age": "covariate", "grade": "covariate", "size": "covariate"},
    log_base=10,
    remote=NKI,
)
_PICKRELL = Dataset(
    "Pickrell",
    "Yoruba donors",
    "Pickrell et al. (2010), Nature 464:768",
    "Illumina RNA sequencing",
    notes=(_READS,),
    remote=PICKRELL,
)
_MONTGOMERY = Dataset(
    "Montgomery",
    "Utah donors",
    "Montgomery et al. (2010), Nature 464:773",
    "Illumina RNA sequencing",
    notes=(_READS,),
    remote=MONTGOMERY,
)

DATASETS = {
    dataset.name: dataset
    for dataset in (
        Dataset(
            "srbct",
            "Small round blue cell tumours",
            "Khan et al. (2001), Nature Medicine 7:673",
            "two-colour cDNA arrays",
            notes=(
                "Values are natural logs of ratios. The classes are Burkitt lymphoma (BL), Ewing sarcoma (EWS), "
                "neuroblastoma (NB) and rhabdomyosarcoma (RMS).",
                "The five non-SRBCT test samples are not a class. No model is trained or validated on them; they "
                "show whether a model rejects what it does not know.",
                "Test sample TEST-21 is a copy of training sample EWS-T13, in the published data too.",
            ),
            outsiders=("non-SRBCT",),
            log_base=math.e,
        ),
        Dataset("leukemia", "Acute leukaemia, ALL and AML", _GOLUB, "Affymetrix Hu6800 arrays", notes=(_SUBSET,)),
        Dataset(
            "childhood-all",
            "Childhood ALL, six subtypes",
            "Yeoh et al. (2002), Cancer Cell 1:133",
            "Affymetrix U95Av2 arrays",
            notes=(_SUBSET,),
        ),
        Dataset(
            "tumours-14",
            "Fourteen tumour types",
            "Ramaswamy et al. (2001), PNAS 98:15149",
            "Affymetrix Hu6800 and Hu35KsubA arrays",
            notes=(_SUBSET,),
        ),
        Dataset(
            "brain",
            "Brain tumours and normal cerebellum",
            "Pomeroy et al. (2002), Nature 415:436",
            "Affymetrix Hu6800 arrays",
            notes=(
                "The values were already standardised, and genes are known only by their row number.",
                "The tumour column is derived from the published histology.",
            ),
            log_base=None,
        ),
        Dataset(
            "glioma",
            "High-grade gliomas",
            "Nutt et al. (2003), Cancer Research 63:1602",
            "Affymetrix U95Av2 arrays",
            notes=(_SUBSET,),
        ),
        Dataset(
            "golub",
            "Acute leukaemia, full array",
            _GOLUB,
            "Affymetrix Hu6800 arrays",
            notes=("Values are raw intensities, and the negative ones are real. The source column is the hospital.",),
            remote=GOLUB,
        ),
        Dataset(
            "hedenfalk",
            "Hereditary breast cancer",
            "Hedenfalk et al. (2001), New England Journal of Medicine 344:539",
            "two-colour cDNA arrays",
            notes=(
                "Values are raw ratios, most near 1 and a few above 1,000. Genes are known only by their row number.",
                "The sporadic tumour with a methylated BRCA1 gene counts as sporadic.",
            ),
            remote=HEDENFALK,
        ),
        Dataset(
            "mll",
            "Mixed-lineage leukaemia",
            "Armstrong et al. (2002), Nature Genetics 30:41",
            "Affymetrix U95A arrays",
            remote=MLL,
        ),
        Dataset(
            "gordon",
            "Mesothelioma and lung adenocarcinoma",
            "Gordon et al. (2002), Cancer Research 62:4963",
            "Affymetrix U95A arrays",
            notes=(
                "The classes are malignant pleural mesothelioma (MPM) and adenocarcinoma (ADCA).",
                "The file records no split. The one given here, 32 training and 149 test samples, is inferred from "
                "the order of the samples.",
            ),
            remote=GORDON,
        ),
        Dataset(
            "breast-er",
            "Breast tumours by oestrogen receptor status, two studies",
            f"{_VDX.citation}; {_EXPO.citation}",
            "Affymetrix U133A and U133 Plus 2 arrays",
            notes=(*_VDX.notes, *_EXPO.notes[1:]),
            parts=(_VDX, _EXPO),
        ),
        Dataset(
            "hapmap-counts",
            "RNA-seq of HapMap cell lines by sex, two laboratories",
            f"{_PICKRELL.citation}; {_MONTGOMERY.citation}",
            "Illumina RNA sequencing",
            notes=(_READS, "Each laboratory sequenced one population, so their effects cannot be told apart."),
            parts=(_PICKRELL, _MONTGOMERY),
        ),
        Dataset(
            "airway",
            "RNA-seq of airway cells with and without dexamethasone",
            "Himes et al. (2014), PLoS One 9:e99625; GEO GSE52778",
            "Illumina RNA sequencing",
            notes=(
                "Values are read counts of four human airway smooth muscle cell lines, each treated and untreated.",
            ),
            roles={"dex": "class", "celltype": "subject"},
            references={"dex": "control"},
            remote=AIRWAY,
            sheet=AIRWAY_SAMPLES,
        ),
        Dataset(
            "pasilla",
            "RNA-seq of fly cells after knock-down of pasilla",
            "Brooks et al. (2011), Genome Research 21:193",
            "Illumina RNA sequencing",
            notes=("Values are read counts of seven libraries, of which three are single-read and four paired-end.",),
            roles={"condition": "class", "type": "covariate"},
            references={"condition": "untreated"},
            remote=PASILLA,
            sheet=PASILLA_SAMPLES,
        ),
        Dataset(
            "breast-survival",
            "Breast tumours with follow-up, two studies",
            f"{_VDX.citation}; {_NKI.citation}",
            "Affymetrix U133A and two-colour Agilent arrays",
            notes=(*_VDX_FOLLOWED.notes, _NKI.notes[-1]),
            roles=_FOLLOW_UP,
            log_base=None,
            parts=(_VDX_FOLLOWED, _NKI),
        ),
    )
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
