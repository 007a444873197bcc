from dataclasses import replace

import numpy as np
import pytest

from engine import METHODS, Analysis, Settings, load_dataset
from engine.evaluation.evaluate import fit_fold


def glioma(settings):
    return Analysis(load_dataset("glioma"), settings)


@pytest.mark.parametrize("subject", ["kalman", "spectral", "wavelet"])
def test_a_first_screen_is_made_once(subject):
    section = getattr(glioma(Settings()), subject)
    assert section.result_charts() and section.first_screen() is section.first_screen()


def test_a_preset_that_is_lowered_to_fit_says_so():
    analysis = glioma(Settings().with_preset("spectral-vq", "paper").tuned("spectral-vq", markers=256))
    (note,) = METHODS["spectral-vq"].adjustments(analysis.settings.values("spectral-vq"), analysis.study.shape)
    assert note.startswith(f"“Codebook size” is {analysis.spectral.values['codebook_size']} instead of 64")


def test_a_codebook_that_only_leave_one_out_can_fill_is_still_drawn():
    settings = Settings().with_design(folds=2, scheme="loo").with_preset("spectral-vq", "paper")
    analysis = glioma(settings.tuned("spectral-vq", codebook_size=256))
    spectral = analysis.spectral
    assert spectral.values["codebook_size"] == 256
    assert len(spectral.codebook_charts(spectral.classes[0], 0)) == 2
    assert spectral.lesson(next(iter(spectral.held_out)), spectral.frame_count() - 1)["Codebook"].run().chart["frames"]


@pytest.mark.parametrize("markers", [20, 0])
def test_the_filtered_matrix_holds_what_the_classifier_was_tested_on(markers):
    analysis = glioma(Settings().tuned("kalman", markers=markers))
    matrix, study = analysis.kalman.filtered_matrix(), analysis.study
    for fold, (_, test) in enumerate(study.folds):
        fitted = fit_fold(analysis.model("kalman"), study, fold, cache=analysis.cache)
        held_out = matrix[analysis.cohort.samples.index[test]].dropna()
        np.testing.assert_allclose(held_out.T, fitted.test, rtol=1e-6)


def test_symbols_have_a_column_of_their_own():
    data = load_dataset("glioma")
    data = replace(data, genes=data.genes.assign(Symbol=[f"S{n}" for n in range(len(data.genes))]))
    kalman = Analysis(data).kalman
    markers, matrix = kalman.markers(), kalman.filtered_matrix()
    assert list(markers["Kalman: symbol"]) == list(data.symbols[markers["Kalman: gene"]])
    assert list(matrix["Symbol"]) == list(data.symbols[matrix.index])


def test_stages_can_be_cleared():
    assert len(glioma(Settings()).wavelet.stage_columns) == 2
    assert glioma(Settings(stages=())).wavelet.stages() is None
