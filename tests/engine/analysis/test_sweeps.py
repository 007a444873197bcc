from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Analysis, Cache, ExpressionData, InputError, Settings, load_dataset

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
    points = [trace for trace in own.sweep_chart(swept)["data"] if trace.get("hoverinfo") == "text"]
    assert [(len(trace["x"]), "customdata" in trace) for trace in points] == [(1, False), (3, True)]


def test_a_sweeps_table_is_in_words():
    own = section("kalman", small(), Settings())
    table = own.sweep({"classifier": ("svm", "1nn"), "markers": (0,)}).run().table
    assert table.iloc[:, :2].to_dict("list") == {"Markers a class": ["all"] * 2, "Classifier": ["Linear SVM", "1-NN"]}
    assert list(table.columns[2:]) == ["Balanced accuracy", "Accuracy", "Errors"]


def test_a_grid_with_no_cell_that_can_work_is_refused():
    with pytest.raises(InputError, match="No combination"):
        section("spectral", small(), Settings()).sweep({"frame_length": (512,)}).run()
