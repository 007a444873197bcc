"""What a plain table leaves unsaid: which way it lies, which numbers are not values, and which labels are one."""

import io

import numpy as np
import pandas as pd
import pytest

from engine.data.read import ReadOptions, read_expression, read_files, understand

CLASSES = ["Tumor", "Normal"] * 10


def matrix(genes, samples=20, *, spread=2.0):
    """Samples × genes on a log scale, under names that give nothing away."""
    rng = np.random.default_rng(0)
    values = (rng.normal(8, spread, genes) + rng.normal(0, 0.6, (samples, genes))).round(3)
    symbols = [f"{'ABCDE'[i % 5]}{'KLM'[i % 3]}R{i}" for i in range(genes)]
    return pd.DataFrame(values, index=[f"P{i}" for i in range(samples)], columns=symbols)


def upload(content):
    return io.BytesIO((content if isinstance(content, str) else content.to_csv()).encode())


def read(content):
    return read_expression(upload(content))


@pytest.mark.parametrize("shape", [(50, 200), (200, 50), (30, 900), (40, 40)])
@pytest.mark.parametrize("scale", [np.asarray, np.exp2])
def test_genes_are_known_by_keeping_to_their_levels(shape, scale):
    frame = matrix(*shape).apply(scale)
    for saved in (frame, frame.T):
        np.testing.assert_allclose(read(saved).values, frame)


@pytest.mark.parametrize("shape", [(50, 200), (200, 50), (30, 900)])
def test_an_orientation_from_the_shape_alone_is_called_a_guess(shape):
    assert "The guess is" in read(matrix(*shape, spread=0).T).notes[0]


COVARIATES = {
    "before the class": (0, "PSA", np.linspace(5.1, 9.3, 20)),
    "whole numbers": (1, "WBC", np.arange(20) % 9 + 4),
    "a word among symbols": (2, "necrosis", np.linspace(5.1, 9.3, 20)),
    "last": (61, "follow up", np.linspace(5.1, 9.3, 20)),
}


@pytest.mark.parametrize(("position", "title", "cells"), COVARIATES.values(), ids=COVARIATES)
def test_a_covariate_with_an_unknown_name_is_not_a_gene(position, title, cells):
    frame = matrix(60)
    frame.insert(0, "class", CLASSES)
    frame.insert(position, title, cells)
    data, reading = understand(upload(frame))
    pd.testing.assert_frame_equal(data.values, matrix(60))
    assert (data.label, reading.annotations) == ("class", (title,))
    assert title in data.samples and title in data.notes[0] and title in reading.annotation_choices
    assert title in read_expression(upload(frame), options=ReadOptions(annotations=())).values


def test_a_covariate_row_and_a_column_about_the_genes_are_not_values():
    frame = matrix(60)
    frame.insert(0, "WBC", np.arange(20) * 70 + 4000)
    data = read(frame.T.assign(GC=[np.nan, *np.linspace(0.3, 0.6, 60)]))
    pd.testing.assert_frame_equal(data.values, matrix(60))
    assert (list(data.samples), list(data.genes)) == (["WBC"], ["GC"])


def test_a_column_that_may_be_a_gene_stays_and_is_named():
    data = read(matrix(60).assign(PSA=np.linspace(20.1, 90.3, 20), label=CLASSES))
    assert "PSA" in data.values
    assert "unlike the others: “PSA”" in data.notes[0] and "to “PSA”, were read as genes" in data.notes[-1]


@pytest.mark.parametrize("name", ["358531-2", "2-Sep", "C1orf43", "MYC"])
def test_a_gene_with_an_odd_name_or_at_its_floor_stays(name):
    frame = matrix(60).assign(**{name: 2.0})
    assert name in read(frame).values and name in read(frame.T).values


def test_a_sample_with_an_odd_name_stays():
    assert "pool" in read(matrix(60).rename(index={"P19": "pool"}).T).values.index


@pytest.mark.parametrize("slip", ["tumor ", "TUMOR", "Tumor.", "\xa0Tumor"])
def test_labels_that_differ_by_a_slip_are_one_class(slip):
    labels = [slip, *CLASSES[1:]]
    for saved in (matrix(30).assign(label=labels), matrix(30).set_axis(labels).T):
        data = read(saved)
        assert list(data.samples[data.label]) == CLASSES


def test_training_and_test_labels_are_spelled_alike():
    train, test = matrix(30).assign(label=CLASSES), matrix(30, 4).assign(label=["tumor", "normal"] * 2)
    data, _ = read_files([upload(train), upload(test)])
    assert set(data.samples["label"]) == set(CLASSES)
    assert "“tumor” and “normal” into “Tumor” and “Normal”" in data.notes[-1]


def test_genotypes_keep_their_case():
    assert read(matrix(30).assign(label=["AA", "Aa", "aa", "aa"] * 5)).samples["label"].nunique() == 3


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize(("title", "first", "second"), [("", "Tumor", "Normal"), ("class", "1", "2")])
def test_classes_in_merged_cells_cover_their_columns(position, title, first, second):
    lines = matrix(30, 6).T.rename_axis("gene").to_csv().splitlines()
    lines.insert(position, f"{title},{first},,,,{second},")
    assert list(read("\n".join(lines)).samples["class"]) == [first] * 4 + [second] * 2
