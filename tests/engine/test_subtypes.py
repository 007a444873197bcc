from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.subtypes import cloud, planted, right_count
from engine import Analysis, Design, ExpressionData, InputError, Settings, load_dataset, subtypes
from engine.analysis.subtypes import ANNOTATION, CLUSTERINGS
from engine.subtypes import find_subtypes


def random(seed=0):
    return np.random.default_rng(seed)


def section(values, design=None, symbols=None, **columns):
    names, genes = [f"S{n}" for n in range(len(values))], [f"G{n}" for n in range(values.shape[1])]
    about = pd.DataFrame({"symbol": symbols} if symbols else {}, genes)
    data = ExpressionData(pd.DataFrame(values, names, genes), pd.DataFrame(columns, names), about)
    return Analysis(data, Settings(design=design or Design())).subtypes


def choosing(own, **choices):
    return replace(own.analysis, settings=own.analysis.settings.with_choices("subtypes", **choices)).subtypes


@pytest.mark.parametrize("clustering", CLUSTERINGS)
def test_planted_groups_are_found_and_counted(clustering):
    found = find_subtypes(planted(random(), 3, 60), clustering=clustering)
    assert adjusted_rand_score(np.arange(60) % 3, found.labels) == 1
    assert found.stability.mean() > 0.9


@pytest.mark.parametrize("kind", ["One strong factor", "Two outliers", "As read counts of unequal depth"])
def test_one_cloud_is_one_group(kind):
    assert right_count(kind, 8) >= 7 / 8


@pytest.mark.parametrize("kind", ["2 groups, of 64 and 16", "5 groups"])
def test_a_large_group_is_not_cut_and_clear_groups_are_not_joined(kind):
    assert right_count(kind, 3) == 1


def test_the_published_kinds_of_a_real_set_are_found_as_read():
    data = load_dataset("leukemia")
    assert adjusted_rand_score(data.samples["subtype"], find_subtypes(data.values, 3).labels) > 0.7


@pytest.mark.parametrize("shape", [(6, 300), (30, 2), (30, 1)])
def test_tiny_data_is_clustered(shape):
    values = random().normal(size=shape) + 8 * (np.arange(shape[0]) % 2)[:, None] * (-1) ** np.arange(shape[1])
    assert adjusted_rand_score(np.arange(shape[0]) % 2, find_subtypes(values, 2, scale="log").labels) == 1
    assert find_subtypes(values, scale="log").groups <= 3


def test_samples_beyond_those_that_are_clustered_join_their_neighbours(monkeypatch):
    monkeypatch.setattr(subtypes, "_MOST_CLUSTERED", 30)
    assert adjusted_rand_score(np.arange(80) % 2, find_subtypes(planted(random(), 2), 2).labels) == 1


@pytest.mark.parametrize(
    ("values", "more", "message"),
    [
        (np.eye(4), {}, "at least 6 samples"),
        (np.ones((9, 9)), {}, "do not vary"),
        (np.eye(9), {"groups": 5}, "at most 4 groups"),
        (np.eye(9), {"groups": 0}, "at least 1"),
        (np.eye(9), {"clustering": "ward"}, "'consensus', 'fuzzy'"),
    ],
)
def test_what_cannot_work_is_refused(values, more, message):
    with pytest.raises(InputError, match=message):
        find_subtypes(values, **more)


def test_groups_that_are_forced_on_one_cloud_are_called_that():
    own = section(cloud(random()))
    assert own.sentence.startswith("There is no evidence of subtypes") and not own.cautions
    assert "cuts through one population" in choosing(own, groups=3).cautions[0]


def test_groups_that_follow_the_batch_say_so_and_go_when_it_is_centred():
    own = section(planted(random(), 2), Design(batch="run"), run=["a", "b"] * 40)
    assert "follow the batch, “run”" in own.cautions[0]
    assert choosing(own, centre_batches=True).result.groups == 1


def test_groups_that_follow_depth_say_so():
    depths = np.array([0.02, 1] * 30)[:, None]
    counts = random().poisson(np.exp(random(1).normal(4, 1.5, 600)) * depths).astype(float)
    assert any("sequencing depth" in caution for caution in choosing(section(counts), groups=2).cautions)


def test_groups_that_follow_sex_say_so_without_an_annotation():
    values = random().normal(8, 0.3, (40, 100))
    values[::2, :3] += [-6, 6, 6]
    own = section(values, symbols=["XIST", "RPS4Y1", "DDX3Y"] + [""] * 97)
    assert "follow sex" in own.cautions[0]


@pytest.mark.parametrize(("patients", "copies"), [(4, 6), (15, 4)])
def test_the_samples_of_one_patient_are_not_a_subtype(patients, copies):
    values = cloud(random(), random(1).normal(size=(patients, 5))).repeat(copies, axis=0)
    values += random(2).normal(0, 0.7, values.shape)
    own = section(values, Design(subject="patient"), patient=[f"P{n // copies}" for n in range(len(values))])
    assert patients < 12 or own.result.groups == 1
    assert any("follow the patient" in caution for caution in choosing(own, groups=4).cautions)


def test_subtypes_become_classes_whose_genes_have_no_p_values():
    own = section(planted(random(), 2), Design(without_samples=("S0",)))
    kept = Analysis(own.annotated, own.as_classes(own.analysis.settings))
    assert kept.subtypes.is_kept and kept.data.found_groups == (ANNOTATION,)
    assert kept.cohort.labels.value_counts().tolist() == [40, 39]
    assert not {"p", "FDR"} & set(kept.genes.table())
