"""The files in saved/ were each written once, by the release of their version. Every later ArrayLab must open them."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine import open_analysis, save_analysis

SAVED = Path(__file__).parent / "saved"
COUNTS = SAVED / "version-1-counts.arraylab"
"""Simulated counts with a patient, a batch and a split column, all of which version 1 ignored in five folds."""
VERSION_2 = json.loads((SAVED / "version-2-results.json").read_text())
"""What release 2.0 gave for each of its files. "whole" has every part, and no choice at its default."""

CALLS_IN_VERSION_1 = {
    "panel-ridge": "010110111010001100010101",
    "kalman": "010011011100101010010001",
    "spectral-vq": "000110111011001100010001",
    "wavelet-ann": "000110111011001100010001",
    "svm": "010111111010000100000100",
    "ann": "010111011011000101001100",
    "1nn": "010111011000000000101101",
    "forest": "000010110001000110010000",  # one fold has tied markers, whose order in 1.0 hung on the processor
    "centroid": "000100111011001100010001",
}


def held_out_calls(analysis, method):
    result = analysis.evaluate(method)
    return "".join(map(str, result.predicted[np.argsort(result.samples, kind="stable")]))


def test_a_version_1_analysis_makes_the_calls_that_it_made_then():
    analysis = open_analysis(COUNTS)
    assert {method: held_out_calls(analysis, method) for method in CALLS_IN_VERSION_1} == CALLS_IN_VERSION_1
    result = analysis.evaluate("svm")
    assert result.balanced_accuracy == pytest.approx(result.correct.mean())  # the classes are equal, batches aside
    assert analysis.data.samples.columns.tolist() == ["class", "patient", "batch", "months", "split"]
    assert analysis.data.samples.notna().all(axis=None)


@pytest.fixture(scope="module", params=VERSION_2)
def version_2(request):
    """An earlier file, saved again and reopened, with the results that it first gave."""
    analysis = open_analysis(SAVED / f"version-2-{request.param}.arraylab")
    again = open_analysis(io.BytesIO(save_analysis(analysis)))
    assert (again.settings, again.data.digest) == (analysis.settings, analysis.data.digest)
    return again, VERSION_2[request.param]


def test_version_2_keeps_its_held_out_calls(version_2):
    analysis, then = version_2
    assert analysis.questions == ()
    assert {method: held_out_calls(analysis, method) for method in then["held-out calls"]} == then["held-out calls"]


def test_version_2_keeps_its_genes(version_2):
    analysis, then = version_2
    section = analysis.genes
    assert (list(section.hypothesis.contrast), section.significant.sum()) == (then["contrast"], then["significant"])
    assert section.results["p"].count() == then["tested"]
    best = section.results.head(4)
    assert best.index.tolist() == list(then["genes"])
    assert best[["log_fold_change", "p"]].to_numpy() == pytest.approx(np.array([*then["genes"].values()]), rel=1e-4)


def test_version_2_keeps_its_model_and_its_calls(version_2):
    analysis, then = version_2
    assert analysis.performance.positive == then["positive"]
    assert analysis.signature.table["Gene"].tolist() == then["signature"]
    assert analysis.prediction.calls().rows["call"].astype("str").fillna("none").tolist() == then["new calls"].split()
    assert [test.accuracy for test in analysis.studies.external()] == pytest.approx(then["other studies"])


def test_version_2_keeps_the_choices_that_change_no_figure():
    settings = open_analysis(SAVED / "version-2-whole.arraylab").settings
    assert (settings.stages, settings.reference_rna, settings.reading.decimal) == (("class",), "wild type", ".")
    assert settings.with_preset("kalman", "recommended").values("kalman")["markers"] == 20
    assert settings.values("reliability")["cutoff"] == 0.7


def keys(entry, path=""):
    if not isinstance(entry, dict) or path.endswith(("annotations", "roles", "references")):
        return {path}
    return {key for name, part in entry.items() for key in keys(part, f"{path}/{name}")}


def manifest(file):
    return json.loads(zipfile.ZipFile(file).read("analysis.json"))


def test_what_is_written_today_is_version_3():
    """If this fails, a stored name has changed: give the format a new version and a migration, and keep this file."""
    stored = SAVED / "version-3.arraylab"
    analysis = open_analysis(stored)
    assert analysis.gene_sets and analysis.opened_model and analysis.new_samples and analysis.other_studies
    assert keys(manifest(io.BytesIO(save_analysis(analysis)))) == keys(manifest(stored))


def test_version_3_keeps_the_users_gene_sets_and_the_calls_of_an_opened_model():
    analysis = open_analysis(SAVED / "version-3.arraylab")
    assert sorted(analysis.genes.pathways.ranked.index) == ["first", "second"]
    another_method = replace(analysis, settings=analysis.settings.tuned("predict", method="1nn"))
    calls = another_method.prediction.calls().rows["call"].astype("str").tolist()
    assert calls == VERSION_2["whole"]["new calls"].split()
