"""Labels that follow only sequencing depth, a batch or the patient, and real labels on the same data.

Each trap is a function from a random generator to a study, so that the tests can set the same ones on made-up data.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from engine import Analysis, Design, Settings, differential_expression
from engine.cache import Cache
from engine.core.expression import ExpressionData
from engine.core.scale import value_scale
from engine.declaration import PRESETS
from engine.methods.table import METHODS
from engine.types import Array

from .suite import DATA, load
from .timing import print_table

Trap = Callable[[np.random.Generator], ExpressionData]

DRAWS, PERMUTED_DRAWS = 12, 40
KEPT_READS = 0.4
CASES = (0.85, 0.15)


def study(values: Array, labels: Any, **annotations: Any) -> ExpressionData:
    """As if uploaded with a sample sheet: no role is declared."""
    table = pd.DataFrame(values, dtype=float).rename(index="sample{}".format, columns="gene{}".format)
    columns = {name: np.asarray(column) for name, column in {"class": labels, **annotations}.items()}
    samples = pd.DataFrame(columns, table.index).astype("str")
    return ExpressionData(table, samples, pd.DataFrame(index=table.columns), label="class")


def _halves(rng: np.random.Generator, count: int) -> Array:
    return rng.permutation(count) % 2


def depth_trap(counts: Array, rng: np.random.Generator, real: Array | None = None) -> ExpressionData:
    """Half the libraries are thinned. That is the class, unless `real` labels are given."""
    thinned = _halves(rng, len(counts))
    values = np.where(thinned[:, None], rng.binomial(counts.astype(int), KEPT_READS), counts)
    return study(values, thinned if real is None else real)


def _per_million(values: Array) -> Array:
    return values / values.sum(axis=1, keepdims=True) * 1e6


def _lengths(counts: Array) -> Array:
    return np.random.default_rng(1).lognormal(0, 0.7, size=(1, counts.shape[1]))


WRITTEN: dict[str, Callable[[Array], Array]] = {
    "counts": lambda counts: counts,
    "length-scaled": lambda counts: counts * np.random.default_rng(1).lognormal(0, 0.05, counts.shape),
    "log2(count + 1)": lambda counts: np.log2(counts + 1).round(3),
    "CPM": _per_million,
    "TPM": lambda counts: _per_million(counts / _lengths(counts)).round(2),
    "log2(TPM + 1)": lambda counts: np.log2(_per_million(counts / _lengths(counts)) + 1),
    "intensities": lambda counts: counts + np.random.default_rng(1).gamma(20, 2, counts.shape),
    "log2 intensities": lambda counts: np.log2(counts + np.random.default_rng(1).gamma(20, 2, counts.shape)),
}
"""The ways to write reads down, and arrays that show the same signal over a background."""


def written_trap(counts: Array, way: str, rng: np.random.Generator) -> ExpressionData:
    """The classes differ threefold in depth or brightness, and in nothing else."""
    thinned = _halves(rng, len(counts))
    return study(WRITTEN[way](np.where(thinned[:, None], rng.binomial(counts.astype(int), 1 / 3), counts)), thinned)


def gap_figures(
    trap: Trap, draws: int, normalise: Any = "auto", methods: tuple[str, ...] = ("panel-ridge", "forest")
) -> tuple[float, ...]:
    """The mean number of significant genes, and then the mean accuracy of each method."""
    rows = []
    for seed in range(draws):
        data = trap(np.random.default_rng(seed))
        analysis = Analysis(data, Settings(normalise=normalise))
        genes = (differential_expression(data, normalise=normalise)["fdr"] < 0.05).sum()
        rows.append([genes, *(100 * analysis.evaluate(name).balanced_accuracy for name in methods)])
    return tuple(np.mean(rows, axis=0))


def written_rows() -> Iterator[tuple[Any, ...]]:
    counts = _some_genes(load("pickrell_sex").X)
    for way in WRITTEN:
        trap = partial(written_trap, counts, way)
        yield way, *gap_figures(trap, 1, "none")[:2], *gap_figures(trap, 6)


def batch_trap(
    values: Array, batches: Array, rng: np.random.Generator, real: Array | None = None, effect: float = 0
) -> ExpressionData:
    """One of two batches is mostly cases, and the other mostly controls. `effect` raises 50 genes in cases, in SDs."""
    cases = rng.random(len(values)) < np.where(batches == batches[0], *CASES)
    raised = effect * values[batches == batches[0]].std(axis=0) * (rng.permutation(values.shape[1]) < 50)
    return study(values + np.outer(cases, raised), cases if real is None else real, batch=batches)


def patient_trap(values: Array, patients: Array, rng: np.random.Generator, real: Array | None = None) -> ExpressionData:
    """Each patient's samples get one class at random."""
    numbers = pd.factorize(patients)[0]
    return study(values, _halves(rng, numbers.max() + 1)[numbers] if real is None else real, patient=patients)


def unguarded(data: ExpressionData) -> Settings:
    """With no roles, and with counts taken for intensities."""
    scale = "linear" if value_scale(data.values.to_numpy()) == "counts" else "auto"
    return Settings(design=Design(subject="", batch=""), scale=scale, normalise="none")  # type: ignore[arg-type]


def scores(trap: Trap, draws: int, *, guarded: bool = True, presets: tuple[str, ...] = PRESETS) -> pd.Series:
    """The mean headline figure in percent, by preset and method."""
    rows = []
    for seed in range(draws):
        data = trap(np.random.default_rng(seed))
        settings, row = Settings() if guarded else unguarded(data), dict[tuple[str, str], float]()
        cache = Cache(2**29)
        for preset in presets:
            for name in METHODS:
                settings = settings.with_preset(name, preset)
            analysis = Analysis(data, settings, cache=cache)
            results = analysis.evaluate_all({name: analysis.model(name) for name in METHODS})
            row |= {(preset, name): 100 * result.balanced_accuracy for name, result in results.items()}
        rows.append(pd.Series(row))
    return pd.DataFrame(rows).mean()


def permutation_rejections(trap: Trap, draws: int, method: str = "panel-ridge") -> float:
    """The percentage of draws with p ≤ 0.05, from the fewest shuffles and folds that allow it."""
    settings = Settings().with_design(folds=2)
    analyses = (Analysis(trap(np.random.default_rng(seed)), settings) for seed in range(draws))
    tests = (analysis.comparison.permutations(analysis.model(method), 19).run() for analysis in analyses)
    return float(100 * np.mean([test.p_value <= 0.05 for test in tests]))


def _some_genes(values: Array, most: int = 3000) -> Array:
    """Evenly spaced genes, among those that are ever seen, to keep the run to minutes."""
    seen = values[:, values.any(axis=0)]
    return seen[:, :: -(-seen.shape[1] // most)]


@lru_cache
def _gliomas() -> tuple[Array, Array, Array]:
    """The values, laboratories and grades of two studies on one chip."""
    folders = [DATA / "cohorts" / "glioma_grade" / name for name in ("freije_u133a", "phillips_u133a")]
    tables = [pd.read_table(folder / "expression.tsv.gz", index_col=0).groupby(level=0).first() for folder in folders]
    grades = pd.concat(pd.read_table(folder / "samples.tsv")["class"] for folder in folders)
    laboratories = np.repeat(["Freije", "Phillips"], [table.shape[1] for table in tables])
    return _some_genes(pd.concat(tables, axis=1, join="inner").to_numpy().T), laboratories, grades.to_numpy(str)


def real_traps(counted_genes: int = 3000) -> Iterator[tuple[str, Callable[..., ExpressionData], Array]]:
    """Each trap's name, its function, and its data's real labels."""
    for name in ("pickrell_sex", "tcga_brca_er", "cervical_mirna"):
        counts, labels, _ = load(name)
        yield f"Depth, `{name}`", partial(depth_trap, _some_genes(counts, counted_genes)), labels
    values, laboratories, grades = _gliomas()
    yield "Batch, two glioma studies", partial(batch_trap, values, laboratories), grades
    values, labels, samples = load("prostate_paired")
    yield "Patient, `prostate_paired`", partial(patient_trap, _some_genes(values), samples["patient"]), labels


def meaningless_rows() -> Iterator[tuple[Any, ...]]:
    for name, trap, _ in real_traps():
        before, after = scores(trap, 3, guarded=False, presets=PRESETS[:1]), scores(trap, DRAWS)
        ridge = "recommended", "panel-ridge"
        yield name, before[ridge], after[ridge], after.mean(), after.max(), permutation_rejections(trap, PERMUTED_DRAWS)


def real_rows() -> Iterator[tuple[Any, ...]]:
    whole = real_traps(counted_genes=10**6)  # sex shows in a handful of genes, so none can be spared
    traps: dict[str, Trap] = {name: partial(trap, real=labels) for name, trap, labels in whole}
    traps["Batch, 50 genes raised by 1 SD"] = partial(batch_trap, *_gliomas()[:2], effect=1)
    for name, trap in traps.items():
        before, after = (scores(trap, 3, guarded=is_on, presets=PRESETS[:1]).droplevel(0) for is_on in (False, True))
        yield name, before["panel-ridge"], after["panel-ridge"], before.mean(), after.mean(), (after - before).min()


def main() -> None:
    print("A threefold gap in depth or brightness: genes at an FDR of 5%, and balanced accuracy, %\n")
    print_table(
        ("Values", "Genes, as given", "Panel ridge, as given", "Genes", "Panel ridge", "Forest"), written_rows()
    )
    print("Labels that mean nothing: balanced accuracy, %\n")
    print_table(
        ("Trap", "Unguarded", "Panel ridge", "Mean of methods", "Highest method", "Permutation p ≤ 0.05, %"),
        meaningless_rows(),
    )
    print("Real labels: balanced accuracy, %\n")
    print_table(
        ("Data", "Panel ridge, unguarded", "Default", "All methods, unguarded", "Default", "Worst change"), real_rows()
    )


if __name__ == "__main__":
    main()
