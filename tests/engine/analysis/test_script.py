import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from engine import (
    Analysis,
    Design,
    InputError,
    Settings,
    fetch_geo,
    load_dataset,
    open_analysis,
    save_analysis,
)
from engine.analysis.downloads import file_name

AWKWARD = 'it\'s """ {names}\\\nraise SystemExit(1) # é'
RUN = "import runpy; runpy.run_path('script.py')['board'].table.to_csv('board.csv')"


@pytest.fixture
def check(tmp_path):
    """Runs the script for some data and settings in a fresh process, and compares its leaderboard to the last digit."""
    (tmp_path / "arraylab").symlink_to(Path(__file__).parents[3], target_is_directory=True)

    def run(data, settings):
        analysis = Analysis(data, settings)
        board = analysis.comparison.board
        (tmp_path / "script.py").write_text(analysis.script(), "utf-8")
        done = subprocess.run([sys.executable, "-c", RUN], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert board.verdict in done.stdout
        table = pd.read_csv(tmp_path / "board.csv", index_col="Method")
        pd.testing.assert_frame_equal(*(t.drop(columns="Seconds") for t in (table, board.table)), check_exact=True)

    return run


def test_a_bundled_set_with_repeats_and_changed_settings(check):
    settings = Settings("glioma", Design(folds=3, repeats=2, seed=11), "linear")
    check(load_dataset("glioma"), settings.tuned("spectral-vq", poles=8).with_preset("svm", "paper"))


def test_a_published_split_without_one_class(check):
    check(load_dataset("srbct"), Settings("srbct", Design(scheme="split", without_classes=("BL",))))


def test_a_geo_series_left_one_out(check, mirror):
    mirror.add_series("GSE7-GPL96")
    check(fetch_geo("GSE7", "GPL96"), Settings("GSE7-GPL96", Design(scheme="loo")))


def test_private_data_with_awkward_names_in_groups(check, tmp_path):
    data = open_analysis(Path(__file__).parent / "saved/version-1.arraylab").data
    samples = data.samples.assign(**{AWKWARD: [f"patient {n // 2}" for n in range(14)]})
    data = replace(data, samples=samples, name=AWKWARD)
    settings = Settings("private", Design(scheme="grouped", column=AWKWARD, folds=3))
    (tmp_path / file_name(data)).write_bytes(save_analysis(Analysis(data, settings)))
    check(data, settings)


def test_default_settings_do_not_make_the_script_load_the_default_data():
    assert (
        "load_dataset" not in Analysis(open_analysis(Path(__file__).parent / "saved/version-1.arraylab").data).script()
    )
    assert "load_dataset('childhood-all')" in Analysis(load_dataset("childhood-all")).script()


def test_data_without_classes_gets_the_reason():
    data = load_dataset("glioma")
    with pytest.raises(InputError, match="no class"):
        Analysis(replace(data, samples=data.samples[[]], label=None, roles={}, references={})).script()
