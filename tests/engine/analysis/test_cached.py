"""A shared cache must give what a fresh one gives, whatever setting has changed.

Each cached result is worked out once. Then every change that leaves its key the same is made, all at once, and it is
worked out again in a fresh cache. If a choice is missing from its key, the two differ.
"""

import inspect
import io
from collections import defaultdict
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import reduce
from typing import Literal, get_args, get_origin

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from engine import Analysis, Cache, ExpressionData, InputError, ScanAnalysis, Settings, load_dataset, read_gene_sets
from engine.analysis.link import all_choices, with_stored_choice
from engine.analysis.section import Job, Section, cached
from engine.analysis.settings import DECLARED, SHARED
from engine.reliability.examples import simulate_scan

OTHER_VALUES = {
    "label": "grade", "without_classes": ("a",), "without_samples": ("s1",), "folds": 4, "repeats": 2, "seed": 5,
    "subject": "patient", "batch": "arm", "split": "split", "covariates": (), "reference": "b", "time": "age",
    "event": "relapse", "event_value": "0", "stages": ("arm",), "scheme": "loo",
    "genes.contrast": ("a", "b"), "genes.fdr": 0.25, "genes.fold_change": 2.0, "genes.trend": "age",
    "genes.factor": "arm", "genes.within": "x", "genes.overlap": ("a",),
    "prediction.anchors": ("n0=a", "n1=b", "n2=a", "n3=b"), "prediction.threshold": 0.2, "prediction.positive": "a",
    "prediction.study_classes": ("other=a=b", "other=b=a"), "prediction.study_columns": ("other=arm",),
    "prediction.study_names": ("other=Another",), "prediction.new_column": "arm",
    "prediction.new_classes": ("a=b", "b=a"),
    "survival.genes": 5, "survival.groups": 3, "survival.horizon": 9.0, "survival.clinical": ("arm",),
    "survival.curves_of": "ESR1", "subtypes.groups": 3, "subtypes.genes": 50,
}  # fmt: skip
NO_BEARING = ("data", "scan", "reference_rna", "column", "train", "test")
"""What chooses the inputs, and what only a validation by groups or cohorts reads."""


def study(name, samples, seed):
    random, index = np.random.default_rng(seed), pd.Index([f"{name[0]}{number}" for number in range(samples)])
    symbols = pd.Index(["ESR1", *load_dataset("glioma").symbols.drop_duplicates().iloc[1:120]]).drop_duplicates()
    is_b = np.arange(samples) % 2
    values = np.random.default_rng(0).normal(8, 1, len(symbols)) + 0.5 * random.normal(size=(samples, len(symbols)))
    values[:, :20] += np.outer(is_b, np.tile([0.5, -0.5], 10))
    sheet = {
        "class": np.array(["a", "b"])[is_b],
        "grade": np.array(["a", "b"])[np.arange(samples) // 3 % 2],
        "site": np.array(["north", "south"])[np.arange(samples) // 4 % 2],
        "arm": np.array(["x", "y"])[np.arange(samples) // 2 % 2],
        "patient": [f"p{number // 2}" for number in range(samples)],
        "split": np.where(np.arange(samples) < 0.7 * samples, "train", "test"),
        "age": random.uniform(30, 80, samples),
        "months": random.exponential(20, samples) / (1 + is_b),
        "death": (random.random(samples) < 0.8) * 1.0,
        "relapse": (random.random(samples) < 0.7) * 1.0,
    }
    tables = pd.DataFrame(values, index, symbols), pd.DataFrame(sheet, index), pd.DataFrame(index=symbols)
    data = ExpressionData(*tables, name, label="class")
    return data.with_roles({"class": "class", "months": "time", "death": "event", "site": "batch", "age": "covariate"})


def gene_sets(data, step):
    lines = ("\t".join([f"set {start}", "", *data.genes.index[start : start + step]]) for start in range(0, 90, step))
    return read_gene_sets(io.BytesIO("\n".join(lines).encode()))


def other_value(key, settings):
    if key in OTHER_VALUES:
        return OTHER_VALUES[key]
    part, _, name = key.rpartition(".")
    holder = getattr(settings, part) if part else settings if hasattr(settings, name) else settings.design
    kind, value = next(own.type for own in fields(holder) if own.name == name), getattr(holder, name)
    assert kind is bool or get_origin(kind) is Literal, f"add a value for {key} to OTHER_VALUES"
    return next(option for option in get_args(kind)[::-1] or (not value,) if option != value)


def changes(analysis):
    """A function for each setting and each input, which changes it in an analysis."""

    def choose(key, value):
        return lambda own: replace(own, settings=with_stored_choice(own.settings, key, value))

    keys = (key for key in all_choices(analysis.settings) if key not in NO_BEARING and not key.startswith("reading."))
    found = {key: choose(key, other_value(key, analysis.settings)) for key in keys}
    for name, method in DECLARED.items():
        found[name] = choose(name, "paper")
        for setting in (setting for setting in method.settings if setting.name not in SHARED):
            neighbour = setting.options[abs(setting.options.index(setting.default) - 1)]
            found[f"{name}.{setting.name}"] = choose(f"{name}.{setting.name}", neighbour)
    if isinstance(analysis, Analysis):
        inputs = {"new_samples": study("new", 24, 7), "other_studies": (study("other", 24, 8),)}
        inputs |= {"gene_sets": gene_sets(analysis.data, 15), "opened_model": analysis.prediction.predictor("svm")}
        found |= {name: lambda own, new={name: value}: replace(own, **new) for name, value in inputs.items()}
    return found


class Recorder(Cache):
    """Lists the call behind each result of a cached method."""

    def __init__(self):
        super().__init__(10**9)
        self.calls = {}

    def run(self, key, work, progress, **options):
        result = super().run(key, work, progress, **options)
        if hasattr(work, "args"):
            call = work.args[0]
            self.calls.setdefault((type(call.args[0]), call.func.__qualname__), (call, key, result))
        return result


def ask_for_everything(section):
    """All that needs no argument."""
    for name in (name for name in dir(section) if not name.startswith("_")):
        with suppress(InputError):
            result = getattr(section, name)
            if inspect.ismethod(result) and all(
                own.default is not own.empty for own in inspect.signature(result).parameters.values()
            ):
                result = result()
            if isinstance(result, Job):
                result.run()


def tour(analysis):
    genes, sample = analysis.genes, next(iter(analysis.kalman.held_out))
    sections = [getattr(analysis, name) for name in dir(Analysis) if not name.startswith("_")]
    for section in (genes.pathways, *(section for section in sections if isinstance(section, Section))):
        ask_for_everything(section)
    lessons = analysis.kalman.lesson(sample), analysis.spectral.lesson(sample, 0), analysis.wavelet.lesson(sample)
    jobs = [step for lesson in lessons for step in lesson.values()]
    jobs += [analysis.wavelet.curve("level"), analysis.studies.ranking("study", "other")]
    for job in (*jobs, analysis.comparison.permutations(analysis.model("centroid"), 3)):
        job.run()
    analysis.kalman.curve_charts("ROC"), analysis.kalman.view_charts("RadViz")
    analysis.spectral.codebook_charts("a", 0), analysis.spectral.pin_sentence(analysis.spectral.values | {"poles": 4})
    analysis.comparison.method_charts("Panel ridge"), analysis.overview.components_chart("arm")
    analysis.overview._range()
    genes.find("ESRA"), genes.pathways.scores_chart(genes.pathways.ranked.index[0])
    analysis.studies.test("other", "study"), analysis.studies.risk("other")


def scan_tour(analysis):
    ask_for_everything(analysis)
    for job in (
        *analysis.lesson(analysis.spot_kinds[0]).values(),
        analysis.curve_job("cutoff", analysis.reference([], [])[0]),
    ):
        job.run()


def comparable(value):
    """A result as plain lists and dictionaries, without its timings."""
    if isinstance(value, pd.DataFrame):
        value = value.drop(columns=value.filter(regex="(?i)seconds|time").columns)
        return [value.index.tolist(), [(name, comparable(column.to_numpy())) for name, column in value.items()]]
    if isinstance(value, pd.Series | pd.Index | np.ndarray) or sparse.issparse(value):
        array = value.toarray() if sparse.issparse(value) else np.asarray(value)
        return comparable(array.tolist()) if array.dtype == object else array.tobytes()
    if isinstance(value, dict):
        return {name: comparable(part) for name, part in value.items() if "seconds" not in str(name)}
    if isinstance(value, list | tuple):
        return [*map(comparable, value)]
    if is_dataclass(value):
        return comparable({own.name: getattr(value, own.name) for own in fields(value) if own.repr})
    return comparable(vars(value)) if hasattr(value, "__dict__") else repr(value)


def as_job(call, analysis):
    """The same call, in another analysis."""
    owner, *arguments = call.args
    method = inspect.getattr_static(type(owner), call.func.__name__)
    owner = type(owner)(analysis) if isinstance(owner, Section) else analysis
    return getattr(method, "fget", method).as_job(owner, *arguments, **call.keywords)


def stale_results(analysis):
    """The recorded results that depend on something which their key leaves out."""
    edits, groups = changes(analysis), defaultdict(list)
    changed = {name: edit(analysis) for name, edit in edits.items()}
    for call, key, result in [*analysis.cache.calls.values()]:
        groups[tuple(name for name in edits if as_job(call, changed[name]).key == key)].append((call, result))
    for ignored, members in groups.items():
        fresh = replace(reduce(lambda own, name: edits[name](own), ignored, analysis), cache=Cache(10**9))
        for call, result in members:
            try:
                if comparable(as_job(call, fresh).run()) != comparable(result):
                    yield call.func.__qualname__
            except InputError as error:
                yield f"{call.func.__qualname__}: {error}"


@pytest.fixture(scope="module")
def toured():
    data, settings = study("study", 40, 1), Settings("private").with_design(folds=3)
    inputs = study("new", 24, 2), (study("other", 24, 3),)
    analysis = Analysis(data, settings, *inputs, gene_sets=gene_sets(data, 10), cache=Recorder())
    scans = ScanAnalysis(simulate_scan(), cache=Recorder())
    tour(analysis), scan_tour(scans)
    return analysis, scans


def test_no_result_is_kept_past_a_change_that_it_depends_on(toured):
    assert [name for analysis in toured for name in stale_results(analysis)] == []


def test_that_covers_every_cached_result(toured):
    seen = {name for analysis in toured for _, name in analysis.cache.calls}
    owners = [Analysis, ScanAnalysis, Section]
    for owner in owners:
        owners += owner.__subclasses__()
    members = (getattr(member, "fget", member) for owner in owners for member in vars(owner).values())
    declared = {member.__qualname__ for member in members if hasattr(member, "as_job")}
    assert sorted(declared - seen) == ["Forgetful.rate"]


class Forgetful(Section):
    @cached("genes.fold_change")
    def rate(self):
        return self.analysis.settings.genes.fdr


def test_a_choice_that_is_missing_from_a_key_is_noticed():
    analysis = Analysis(study("study", 40, 1), Settings("private"), cache=Recorder())
    Forgetful(analysis).rate()
    assert "Forgetful.rate" in stale_results(analysis)
