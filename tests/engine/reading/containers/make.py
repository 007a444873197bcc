"""Writes the h5ad files of this folder, with anndata. Each holds the same made-up study as make.R's files."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

anndata.settings.allow_write_nullable_strings = True
counts = np.arange(24).reshape(6, 4) * 7
samples = pd.DataFrame(
    {
        "group": pd.Categorical(["tumour", "normal", "tumour", "normal", "tumour", None], ["tumour", "normal"]),
        "site": pd.array(["Zürich", "Zürich", None, "Oslo", "Oslo", "Oslo"], "string"),
        "age": [61.5, 47, np.nan, 52, 70, 38],
        "dose": pd.array([1, 1, 2, 2, None, 2], "Int64"),
        "smoker": pd.array([True, False, None, True, False, False], "boolean"),
    },
    index=[f"S{number}" for number in range(1, 7)],
)
genes = pd.DataFrame({"symbol": pd.Categorical(["TP53", "MYC", "ESR1", None])}, index=["7157", "4609", "2099", "672"])
layers = {"by_gene": sparse.csc_matrix(counts), "by_sample": sparse.csr_matrix(counts)}
study = anndata.AnnData(counts.astype("float32"), samples, genes, layers=layers)
study.raw = study[:, :3].copy()
study.write_h5ad("study.h5ad", convert_strings_to_categoricals=False)
study.obs["group"] = study.obs["group"].cat.as_ordered()
study.write_h5ad("study_0.14.h5ad", convert_strings_to_categoricals=False, compat="0.14")
