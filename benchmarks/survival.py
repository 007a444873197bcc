"""The risk model on SurvSet's ten expression sets, and its tests on cohorts in which there is nothing to find.

The first part needs the packages SurvSet and scikit-survival. Its random survival forest takes about eight minutes, so
it runs only with `python -m benchmarks.survival forest`.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from engine import Analysis, Cache, Design, ExpressionData, Settings
from engine.design.follow_up import concordance
from engine.design.outcome import TimeToEvent
from engine.steps.preprocess import Preprocessor
from engine.survival.cox import RiskSets, cox_by_gene, cox_table, log_rank
from engine.survival.risk import make_risk_model
from engine.survival.validation import PatientFolds, Patients, added_value_p, clinical_residuals, hold_out
from engine.types import Array

from .timing import print_table

SETS = ("DBCD", "AML_Bull", "chop", "MCLcleaned", "gse1992", "NSBCD", "gse3143", "gse4335", "DLBCL", "vdv")
_CLINICAL = ("num_age", "num_size", "num_grade", "num_erlev")
Scorer = Callable[[Array, Array, Array], Array]
"""From training values, their follow-up as scikit-survival takes it, and new values, to the new risk scores."""


def folds(event: Array, seed: int = 0) -> Iterator[tuple[Array, Array]]:
    return StratifiedKFold(5, shuffle=True, random_state=seed).split(event, event)


def ours(X: Array, y: Array, new: Array, genes: int = 0) -> Array:
    return make_risk_model(genes=genes).fit(X, y["time"], y["event"]).predict(new)


def _tuned(X: Array, y: Array, new: Array, **options: Any) -> Array:
    """One path of penalties on each of five inner folds, judged by the C-index."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    whole = CoxnetSurvivalAnalysis(**options).fit(X, y)
    totals = np.zeros(len(whole.alphas_))
    for train, test in folds(y["event"]):
        path = CoxnetSurvivalAnalysis(**options | {"alphas": whole.alphas_}).fit(X[train], y[train]).coef_
        totals[: path.shape[1]] += [concordance(y["time"][test], y["event"][test], own) for own in (X[test] @ path).T]
    return new @ whole.coef_[:, totals.argmax()]


def lasso(X: Array, y: Array, new: Array) -> Array:
    scaler = StandardScaler().fit(X)
    return _tuned(scaler.transform(X), y, scaler.transform(new), l1_ratio=1, n_alphas=30, alpha_min_ratio=0.05)


def ridge(X: Array, y: Array, new: Array) -> Array:
    """On all the principal components, which is the same model and far quicker."""
    scaler = StandardScaler().fit(X)
    pca, penalties = PCA().fit(scaler.transform(X)), X.shape[1] / len(X) * np.logspace(2, -1.5, 15)
    known, new = (pca.transform(scaler.transform(own)) for own in (X, new))
    return _tuned(known, y, new, l1_ratio=1e-9, alphas=penalties)


def forest(X: Array, y: Array, new: Array) -> Array:
    from sksurv.ensemble import RandomSurvivalForest

    options = {"oob_score": True, "low_memory": True, "random_state": 0}
    forests = [RandomSurvivalForest(200, min_samples_leaf=leaf, **options).fit(X, y) for leaf in (3, 15)]
    return max(forests, key=lambda own: own.oob_score_).predict(new)


def compare_on_survset(models: dict[str, Scorer]) -> None:
    from sksurv.util import Surv
    from SurvSet.data import SurvLoader

    scores, seconds = pd.DataFrame(np.nan, SETS, list(models)), dict.fromkeys(models, 0.0)
    for name in SETS:
        table = SurvLoader().load_dataset(ds_name=name)["df"]
        X = table[[own for own in table if own.startswith("num_") and own not in _CLINICAL]].to_numpy(float)
        y = Surv.from_arrays(table["event"], table["time"])
        for title, model in models.items():
            started = process_time()
            with warnings.catch_warnings(action="ignore"):
                tested = [(y[test], model(X[train], y[train], X[test])) for train, test in folds(y["event"])]
            seconds[title] += process_time() - started
            scores.loc[name, title] = 100 * np.mean([concordance(own["time"], own["event"], s) for own, s in tested])
    print_table(("C-index", *models), [*scores.itertuples(), ("Mean", *scores.mean()), ("Seconds", *seconds.values())])


def cohort(
    seed: int, *, patients: int = 100, signal: float = 0, batches: int = 1, copies: int = 1, age: float = 0
) -> ExpressionData:
    """Correlated genes, and follow-up in whole months. Batches differ in both, and age goes with the genes.

    `signal` and `age` are the log hazard ratios per SD of one of the genes' factors, and of age.
    """
    random = np.random.default_rng(seed)
    factors, batch = random.normal(size=(patients, 4)), np.arange(patients) % batches
    logs = factors @ random.normal(0, 0.5, (4, 200)) + random.normal(size=(patients, 200))
    logs += random.normal(8, 1, (batches, 200))[batch]
    years = 0.7 * factors[:, 0] + 0.7 * random.normal(size=patients)
    risks = signal * factors[:, 1] + age * years
    time, end = random.exponential(40 * np.exp(-risks - batch + batch.mean())), random.uniform(10, 90, patients)
    sheet = {
        "patient": [f"P{number}" for number in range(patients)],
        "batch": [f"B{number}" for number in batch],
        "age": 60 + 10 * years,
        "response": np.where(risks > random.logistic(size=patients) / 2, "poor", "good"),
        "OS_MONTHS": np.ceil(np.minimum(time, end)),
        "OS_STATUS": np.where(time <= end, "1:DECEASED", "0:LIVING"),
    }
    names, genes = [f"S{number}" for number in range(patients * copies)], [f"G{number}" for number in range(200)]
    values = logs.repeat(copies, axis=0) + random.normal(0, 0.5, (len(names), 200))
    samples = pd.DataFrame(sheet).loc[np.arange(patients).repeat(copies)].set_axis(names)
    return ExpressionData(pd.DataFrame(values, names, genes), samples, pd.DataFrame(index=genes), label="response")


def analysis(data: ExpressionData, **choices: Any) -> Analysis:
    batch = "batch" if data.samples["batch"].nunique() > 1 else ""
    design = Design(label="response", subject="patient", batch=batch, covariates=("age",))
    return Analysis(data, Settings(design=design).with_choices("survival", **choices))


def null_results(seed: int, genes: int, **kind: Any) -> list[float]:
    """The C-index, and whether each test rejects. For the clinic's tests and the ranking, age alone matters."""

    def prepared(age: float) -> tuple[pd.DataFrame, Array, RiskSets, PatientFolds]:
        data, design = cohort(seed, age=age, **kind), Design(subject="patient", batch="batch")
        time, event = data.samples["OS_MONTHS"].to_numpy(), data.samples["OS_STATUS"].to_numpy() > "1"
        patients = Patients.of(data, design, TimeToEvent(np.arange(len(time)), time, event))
        split = patients.folds(data, design, Cache(2**24), Preprocessor())
        return patients.sheet, patients.means(data.values.to_numpy()), patients.sets, split

    _, logs, sets, split = prepared(age=0)
    held_out, gene = hold_out(split, sets, genes), logs[:, 0]
    ratio = held_out.hazard_ratio(2)
    p_values = [
        held_out.p_value(2),
        log_rank(gene > np.median(gene), sets)[1],
        *cox_table(pd.DataFrame(gene), sets)["p"],
    ]
    sheet, logs, sets, split = prepared(age=0.8)
    age = sheet[["age"]].to_numpy()
    p_values.append(added_value_p(split, age, clinical_residuals(age, sets), genes))
    p_values.append(added_value_p(split, age, clinical_residuals(age, sheet["response"].to_numpy(str))))
    p_values.append(false_discovery_control(cox_by_gene(logs.astype(float), sets, age)["p"]).min())
    misses = not held_out.c_index.low <= 0.5 <= held_out.c_index.high, not ratio.low <= 1 <= ratio.high
    return [held_out.c_index.value, *misses, *(p <= 0.05 for p in p_values)]


def simulate(count: int = 300) -> None:
    kinds: dict[str, dict[str, Any]] = {
        "All genes": {"genes": 0},
        "Ten genes": {"genes": 10},
        "Three batches": {"genes": 0, "batches": 3},
        "Three samples a patient": {"genes": 0, "copies": 3, "patients": 60},
    }
    tests = ("C interval", "Ratio interval", "Permutation", "Log-rank", "Cox", "Clinic", "Clinic, classes", "Any gene")
    rows = (
        (title, *100 * np.mean([null_results(1000 * place + seed, **kind) for seed in range(count)], axis=0))
        for place, (title, kind) in enumerate(kinds.items())
    )
    print_table((f"Percent of {count} cohorts", "Mean C", *tests), rows)


def main() -> None:
    if find_spec("sksurv") and find_spec("SurvSet"):
        models: dict[str, Scorer] = {"ArrayLab": ours, "Ten genes": partial(ours, genes=10)}
        compare_on_survset(
            models | {"Lasso": lasso, "Ridge": ridge} | ({"Forest": forest} if "forest" in sys.argv else {})
        )
    simulate()


if __name__ == "__main__":
    main()
