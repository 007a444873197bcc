import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from benchmarks import suite
from benchmarks.papers import kalman, sources, spectral_vq
from benchmarks.papers.__main__ import DOCS, write_results
from benchmarks.papers.page import claims_page
from benchmarks.papers.sources import Sources, split_or_folds
from benchmarks.suite import Labelled
from engine import evaluate_all
from engine.analysis.teaching import papers


def small(classes, *, size=8, genes=600, **columns):
    """Well-separated classes, in which every fourth sample, and each of no class, is for testing."""
    y = np.repeat(classes, size)
    random = np.random.default_rng(0)
    X = np.repeat(random.normal(size=(len(classes), genes)), size, axis=0) + random.normal(0, 0.3, (len(y), genes))
    split = np.where((np.arange(len(y)) % 4 == 0) | (y == "non-SRBCT"), "test", "train")
    samples = pd.DataFrame({"class": y, "split": split} | {k: np.repeat(v, size) for k, v in columns.items()})
    return Labelled(X, y, samples)


SETS = {
    "srbct": small(["a", "b", "c", "non-SRBCT"], size=12),
    "mll": small(["a", "b"]),
    "brain": small(["a", "b", "c"], tumour=["no", "yes", "yes"]),
    "glioma": small(["a", "a", "b", "b"], histology_pattern=["x", "y", "x", "y"]),
}


class SmallSources(Sources):
    def labelled(self, name):
        if name not in SETS:
            self.skipped[name] = "Not in this test."
        return SETS.get(name)

    def scans(self):
        return []


def test_the_page_follows_the_data(tmp_path):
    write_results(SmallSources(), tmp_path / "papers.json", tmp_path)
    page = "".join((tmp_path / name).read_text("utf-8") for name in ("papers.md", "measurements/papers.md"))

    def row(start):
        return next(line for line in page.splitlines() if line.startswith(f"| {start}"))

    assert page.count("\n## ") == 6
    assert "nan" not in page.split()
    assert row("golub") == "| golub | Not in this test. |"
    assert row("Golub test set").endswith("| no data | **Cannot be checked** |")
    assert row("SRBCT test set").endswith("| 0, 0, 0 / 0, 0, 0 of 9 | **Reproduces** |")
    assert row("`mll`").startswith("| `mll` | 100 / 100 / 100 |")
    assert row("It raises 64%").endswith("**Does not reproduce** |")  # perfect scores cannot rise


def test_the_docs_say_what_the_pages_do():
    assert (DOCS / "papers.md").read_text("utf-8") == claims_page(papers()), "run: python -m benchmarks.papers"


def test_a_verdict_turns_with_the_errors():
    claim = spectral_vq.GOLUB_TEST.claim
    assert claim([[3, 2, 2], [0, 0, 0]], 34).holds
    assert claim([[2, 1, 1], [3, 3, 2]], 34).holds is False


def test_the_t_test_is_paired_and_one_tailed():
    scores = pd.DataFrame({"none": [10.0, 50, 90], "kalman": [11.0, 52, 93]})
    t = 2 * np.sqrt(3)
    assert kalman.p_value(scores) == pytest.approx((1 - t / np.sqrt(2 + t**2)) / 2)  # two degrees of freedom
    assert kalman.p_value(scores, better="none", than="kalman") > 0.95


def test_each_learner_accepts_or_rejects_on_its_own():
    data = SETS["srbct"]
    study = split_or_folds(data)
    ((train, test),) = study.folds
    svm, nearest = evaluate_all(
        [kalman.MODEL.with_settings(filter="none", classifier=c) for c in ("svm", "1nn")], study
    )
    learners = {name: SVC(kernel="linear").fit(data.X[train], data.y[train] == name) for name in "abc"}
    expected = np.mean([learner.score(data.X[test], data.y[test] == name) for name, learner in learners.items()])
    assert kalman.accuracy(svm, "svm") == pytest.approx(expected)
    assert kalman.accuracy(nearest, "1nn") == pytest.approx(1 - 12 / (3 * 21))  # one learner takes each outsider
    assert kalman.roc_area(svm) == 1


def test_data_that_cannot_be_had_is_skipped_with_a_reason(monkeypatch, tmp_path, mirror):
    monkeypatch.setattr(suite, "DATA", tmp_path / "absent")
    monkeypatch.setattr(sources, "ARRAYS", tmp_path / "absent")
    found = Sources()
    assert (found.labelled("golub"), found.labelled("vantveer"), found.scans()) == (None, None, [])
    assert "does not have golub.RData" in found.skipped["golub"]
    assert "not distributed" in found.skipped["vantveer"]
    assert len(found.labelled("srbct").y) == 88


def test_reference_data_needs_no_download(shared, mirror):
    assert Sources().labelled("hedenfalk").X.shape == (22, 3226)
    assert not mirror.requests
