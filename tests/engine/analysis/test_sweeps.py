from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Analysis, Cache, ExpressionData, InputError, Settings, interval, load_dataset
from engine.evaluation.significance import paired_test

SHARED = Cache(2**28)


@cache
def small(batches=False):
    """Few genes and samples, so that many values have to be lowered. The classes differ only slightly."""
    random, codes = np.random.default_rng(0), np.arange(24) % 2
    values = random.normal(8, 1, (24, 70)) + 0.5 * np.outer(codes, np.arange(70) < 15)
    samples = pd.DataFrame({"class": np.array(["a", "b"])[codes]}, [f"s{n}" for n in range(24)])
    if batches:
        samples["batch"] = np.where((codes == 0) ^ (np.arange(24) < 6), "one", "two")
        values += 3 * np.outer(samples["batch"] == "one", random.normal(size=70))
    genes = pd.DataFrame(index=[f"g{n}" for n in range(70)])
    return ExpressionData(pd.DataFrame(values, samples.index, genes.index), samples, genes, label="class")


def section(subject, data, chosen):
    return getattr(Analysis(data, chosen, cache=SHARED), subject)


def clicked(own, cell):
    return type(own)(Analysis(own.analysis.data, own.analysis.settings.tuned(own.method.name, **cell), cache=SHARED))


@pytest.mark.parametrize("subject", ["kalman", "spectral", "wavelet"])
@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.data())
def test_every_cell_shows_what_the_page_does_after_a_click_and_the_map_stays(subject, draws):
    data = small(draws.draw(st.booleans()))
    usual = section(subject, data, Settings())
    method, names = usual.method, draws.draw(st.permutations([n for n in usual.sweepable if n != "classifier"]))
    tuning = {name: draws.draw(st.sampled_from(method.setting(name).options)) for name in names}
    preset = draws.draw(st.sampled_from(["recommended", "paper"]))
    chosen = Settings().with_design(folds=2).with_preset(method.name, preset).tuned(method.name, **tuning)
    own = section(subject, data, chosen)
    grid = {name: [*steps[:: -(-len(steps) // 3)], own.values[name]] for name, steps in own.grid(names[:2]).items()}
    swept = own.sweep(grid).run()
    assert swept.cells
    for cell, shown in zip(swept.cells, swept.table["Balanced accuracy"], strict=True):
        after = clicked(own, cell)
        assert after.result.balanced_accuracy == shown
        assert cell.items() <= after.values.items() and after.sweep(grid).is_done


def test_a_cell_that_lowers_another_setting_says_so_and_a_blank_one_carries_no_settings():
    own = section("spectral", load_dataset("glioma"), Settings().tuned("spectral-vq", frame_length=16))
    swept = own.sweep({"frame_length": (16, 32), "codebook_size": (1, 2)}).run()
    assert list(swept.table["Poles"]) == ["14", "14", "16", "16"] and swept.remarks[0] == "Lowered to fit: poles 14"
    swept = own.sweep({"frame_length": (16, 32), "poles": (8, 20)}).run()
    assert own.sweep_chart(swept)["data"][-1]["customdata"] == [0, 1, 2, None]


def test_a_sweeps_table_is_in_words():
    own = section("kalman", small(), Settings())
    table = own.sweep({"classifier": ("svm", "1nn"), "markers": (0,)}).run().table
    assert table.iloc[:, :2].to_dict("list") == {"Markers a class": ["all"] * 2, "Classifier": ["Linear SVM", "1-NN"]}
    assert list(table.columns[2:]) == ["Balanced accuracy", "Accuracy", "Errors", "95% low", "95% high"]


def test_a_grid_with_no_cell_that_can_work_is_refused():
    with pytest.raises(InputError, match="No combination"):
        section("spectral", small(), Settings()).sweep({"frame_length": (512,)}).run()


def test_a_curve_has_every_position_of_its_slider_with_its_interval_and_outlasts_that_sliders_moves():
    own = section("spectral", small(), Settings())
    curve = own.curve("poles").run()
    assert [cell["poles"] for cell in curve.cells] == list(range(2, 32, 2))
    moved = clicked(own, {"poles": 4})
    assert tuple(curve.table.loc[1, ["95% low", "95% high"]]) == interval(moved.result)
    assert moved.curve("poles").is_done and not moved.curve("pulse").is_done


def test_later_settings_are_tested_against_the_pinned_ones():
    own = section("spectral", load_dataset("srbct"), Settings().tuned("spectral-vq", poles=2, markers=64, pulse=0.0))
    assert own.pin_sentence(own.values).startswith("These settings are pinned")
    later = clicked(own, {"pulse": 4.0})
    gain, p_value = later.result.balanced_accuracy - own.result.balanced_accuracy, paired_test(later.result, own.result)
    sentence = later.pin_sentence(own.values)
    assert p_value < 0.05 and "unlikely to be luck" in sentence
    assert "(reference pulse none)" in sentence and f"{100 * gain:.1f} points higher" in sentence


def test_the_presets_side_by_side_are_what_each_page_gives_whatever_was_tuned():
    table = section("comparison", small(), Settings().tuned("wavelet-ann", level=5)).presets().run()
    paper = Settings().with_preset("wavelet-ann", "paper")
    pages = (section("wavelet", small(), own) for own in (paper, paper.tuned("wavelet-ann", kalman=True), Settings()))
    assert list(table.loc["Wavelet-ANN", "Balanced accuracy"]) == [page.result.balanced_accuracy for page in pages]
    assert len(table) == 9


def test_classes_that_were_found_in_the_values_get_agreement_and_no_permutation_test():
    own = section("comparison", replace(small(), found_groups=("class",)), Settings())
    numbers, sentence = own.headline()
    assert "Agreement" in numbers and "Balanced accuracy" not in numbers and "not that they are real" in sentence
    with pytest.raises(InputError, match="found in the same values"):
        own.permutations(own.analysis.model("svm"))
