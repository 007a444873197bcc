"""The named data sets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..types import Progress, no_progress
from . import papers
from .expression import ExpressionData

BUNDLE = Path(__file__).parent / "bundle"
DEFAULT_DATASET = "srbct"


@dataclass(frozen=True)
class Dataset:
    """A published study that `load_dataset` knows by name."""

    name: str
    title: str
    citation: str
    notes: tuple[str, ...] = ()
    outsiders: tuple[str, ...] = ()
    remote: papers.RemoteFile | None = None

    @property
    def bundled(self) -> bool:
        """Whether the data ships with ArrayLab. Otherwise it is downloaded once."""
        return self.remote is None

    @property
    def is_ready(self) -> bool:
        """Whether it loads without the network."""
        return self.remote is None or self.remote.is_cached


_SUBSET = (
    "These are the genes kept by de Souto et al. (2008, BMC Bioinformatics 9:497), with intensities clipped to "
    "10–16,000. Genes have other neighbours than on the chip, so spectral and wavelet results differ from those on "
    "the full array."
)
_GOLUB = "Golub et al. (1999), Science 286:531"

DATASETS = {
    dataset.name: dataset
    for dataset in (
        Dataset(
            "srbct",
            "Small round blue cell tumours",
            "Khan et al. (2001), Nature Medicine 7:673",
            notes=(
                "Values are natural logs of ratios. The classes are Burkitt lymphoma (BL), Ewing sarcoma (EWS), "
                "neuroblastoma (NB) and rhabdomyosarcoma (RMS).",
                "The five non-SRBCT test samples are not a class. No model is trained or validated on them; they "
                "show whether a model rejects what it does not know.",
                "Test sample TEST-21 is a copy of training sample EWS-T13, in the published data too.",
            ),
            outsiders=("non-SRBCT",),
        ),
        Dataset("leukemia", "Acute leukaemia, ALL and AML", _GOLUB, notes=(_SUBSET,)),
        Dataset(
            "childhood-all", "Childhood ALL, six subtypes", "Yeoh et al. (2002), Cancer Cell 1:133", notes=(_SUBSET,)
        ),
        Dataset("tumours-14", "Fourteen tumour types", "Ramaswamy et al. (2001), PNAS 98:15149", notes=(_SUBSET,)),
        Dataset(
            "brain",
            "Brain tumours and normal cerebellum",
            "Pomeroy et al. (2002), Nature 415:436",
            notes=(
                "The values were already standardised, and genes are known only by their row number.",
                "The tumour column is derived from the published histology.",
            ),
        ),
        Dataset("glioma", "High-grade gliomas", "Nutt et al. (2003), Cancer Research 63:1602", notes=(_SUBSET,)),
        Dataset(
            "golub",
            "Acute leukaemia, full array",
            _GOLUB,
            notes=("Values are raw intensities, and the negative ones are real. The source column is the hospital.",),
            remote=papers.GOLUB,
        ),
        Dataset(
            "hedenfalk",
            "Hereditary breast cancer",
            "Hedenfalk et al. (2001), New England Journal of Medicine 344:539",
            notes=(
                "Values are raw ratios, most near 1 and a few above 1,000. Genes are known only by their row number.",
                "The sporadic tumour with a methylated BRCA1 gene counts as sporadic.",
            ),
            remote=papers.HEDENFALK,
        ),
        Dataset("mll", "Mixed-lineage leukaemia", "Armstrong et al. (2002), Nature Genetics 30:41", remote=papers.MLL),
        Dataset(
            "gordon",
            "Mesothelioma and lung adenocarcinoma",
            "Gordon et al. (2002), Cancer Research 62:4963",
            notes=(
                "The classes are malignant pleural mesothelioma (MPM) and adenocarcinoma (ADCA).",
                "The file records no split. The one given here, 32 training and 149 test samples, is inferred from "
                "the order of the samples.",
            ),
            remote=papers.GORDON,
        ),
    )
}


def load_dataset(name: str = DEFAULT_DATASET, *, progress: Progress = no_progress) -> ExpressionData:
    """Load one of `DATASETS`. A set that is not bundled is downloaded the first time, reporting to `progress`."""
    if name not in DATASETS:
        raise InputError(f"There is no data set named {name!r}. Choose one of: {', '.join(DATASETS)}.")
    dataset = DATASETS[name]
    values, samples = dataset.remote.load(progress) if dataset.remote else _read_bundled(BUNDLE / name)
    samples = samples.set_axis(pd.Index(samples.index, dtype="str", name="sample"))
    genes = pd.DataFrame(index=pd.Index(values.columns, dtype="str", name="gene"))
    if (descriptions := BUNDLE / name / "genes.tsv").exists():
        genes = genes.join(pd.read_table(descriptions, dtype="str", index_col="gene"))
    matrix = np.ascontiguousarray(values.to_numpy(float))
    return ExpressionData(
        values=pd.DataFrame(matrix, index=samples.index, columns=genes.index, copy=False),
        samples=samples,
        genes=genes,
        name=name,
        source=dataset.citation,
        notes=dataset.notes,
        label="class",
        outsiders=dataset.outsiders,
    )


def _read_bundled(folder: Path) -> papers.Tables:
    values = pd.read_table(folder / "expression.tsv.gz", dtype={"gene": "str"}, index_col="gene")
    values.index = values.index.fillna("unnamed")  # one SRBCT gene has no clone id
    return values.T, pd.read_table(folder / "samples.tsv", dtype="str", index_col="sample")
