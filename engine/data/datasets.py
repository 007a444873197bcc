"""The named data sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..types import Progress, no_progress, part_of
from . import papers
from .expression import ExpressionData
from .shared_genes import match_genes

BUNDLE = Path(__file__).parent / "bundle"
DEFAULT_DATASET = "glioma"
"""The set that the dashboard opens on: small, and hard enough that the sliders change the accuracy."""


@dataclass(frozen=True)
class Dataset:
    """A published study that `load_dataset` knows by name, or several of one question, which are its `parts`."""

    name: str
    title: str
    citation: str
    platform: str
    notes: tuple[str, ...] = ()
    outsiders: tuple[str, ...] = ()
    remote: papers.RemoteFile | None = None
    parts: tuple["Dataset", ...] = ()

    @property
    def studies(self) -> tuple[str, ...]:
        """The names of the separate studies, if it has several."""
        return tuple(part.name for part in self.parts)

    @property
    def bundled(self) -> bool:
        """Whether the data ships with ArrayLab. Otherwise it is downloaded once."""
        return self.remote is None and not self.parts

    @property
    def is_ready(self) -> bool:
        """Whether it loads without the network."""
        return self.remote.is_cached if self.remote else all(part.is_ready for part in self.parts)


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
    remote=papers.VDX,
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
    remote=papers.EXPO,
)
_PICKRELL = Dataset(
    "Pickrell",
    "Yoruba donors",
    "Pickrell et al. (2010), Nature 464:768",
    "Illumina RNA sequencing",
    notes=(_READS,),
    remote=papers.PICKRELL,
)
_MONTGOMERY = Dataset(
    "Montgomery",
    "Utah donors",
    "Montgomery et al. (2010), Nature 464:773",
    "Illumina RNA sequencing",
    notes=(_READS,),
    remote=papers.MONTGOMERY,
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
            remote=papers.GOLUB,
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
            remote=papers.HEDENFALK,
        ),
        Dataset(
            "mll",
            "Mixed-lineage leukaemia",
            "Armstrong et al. (2002), Nature Genetics 30:41",
            "Affymetrix U95A arrays",
            remote=papers.MLL,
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
            remote=papers.GORDON,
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
    return replace(
        data,
        name=dataset.name,
        source=dataset.citation,
        notes=dataset.notes,
        label="class",
        outsiders=dataset.outsiders,
        roles={"class": "class", "study": "batch"} if dataset.parts else {"class": "class"},
    )


def _pooled(studies: Sequence[ExpressionData]) -> ExpressionData:
    match = match_genes(studies)
    samples = pd.concat([study.samples.assign(study=study.name) for study in studies])
    return papers.as_data(pd.concat(match.tables), samples, studies[0].genes.iloc[match.columns[0]])


def _read_bundled(folder: Path) -> ExpressionData:
    values = pd.read_table(folder / "expression.tsv.gz", dtype={"gene": "str"}, index_col="gene")
    values.index = values.index.fillna("unnamed")  # one SRBCT gene has no clone id
    samples = pd.read_table(folder / "samples.tsv", dtype="str", index_col="sample")
    about = folder / "genes.tsv"
    genes = pd.read_table(about, dtype="str", index_col="gene").reindex(values.index) if about.exists() else None
    return papers.as_data(values.T, samples, genes)
