import io

import pandas as pd
import pytest
from dask.distributed import LocalCluster

from engine import open_analysis, open_model, read_expression, save_analysis
from pages.command.options import main, parser
from pages.command.terminal import chosen_analysis


@pytest.fixture
def files(matrix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.txt").write_bytes(matrix(["a", "b"] * 8))
    (tmp_path / "new.txt").write_bytes(matrix(["a", "b"] * 3, seed=1, labelled=False))
    return tmp_path


def run(line):
    main(line.split())


def refusal(line):
    with pytest.raises(SystemExit) as stopped:
        run(line)
    return stopped.value.code


def test_files_become_a_report_tables_a_model_and_a_saved_analysis(files, capsys):
    run("run study.txt --out out --method signature --genes 5 --folds 4 --set svm=paper")
    assert "16 samples" in capsys.readouterr().err
    assert "The final model is Signature" in (files / "out/report.html").read_text("utf-8")
    saved = open_analysis(next((files / "out").glob("*.arraylab")))
    assert (saved.settings.design.folds, saved.settings.preset("svm")) == (4, "paper")
    board = pd.read_csv("out/leaderboard.csv", index_col="Method")
    assert board.loc["Signature", "Balanced accuracy"] == saved.evaluate("signature").balanced_accuracy
    predictor = open_model("out/model.arraylab-model")
    assert sorted(predictor.genes) == sorted(pd.read_csv("out/signature.csv")["Gene"])

    run("predict out/model.arraylab-model new.txt --out calls/new.csv")
    calls = pd.read_csv("calls/new.csv", index_col="sample")
    assert calls["nearest"].tolist() == ["a", "b"] * 3
    assert calls["confidence"].tolist() == pytest.approx(predictor.predict(read_expression("new.txt"))["confidence"])
    run("predict out/model.arraylab-model new.txt")
    assert pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="sample").equals(calls)


def test_a_saved_analysis_gives_the_same_tables_on_two_processes_and_on_a_cluster(files):
    run("run study.txt --out first --seed 3")
    saved = next((files / "first").glob("*.arraylab"))
    run(f"run {saved} --out second --jobs 2")
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run(f"run {saved} --out third --scheduler {cluster.scheduler_address}")
        run(f"predict third/model.arraylab-model new.txt --out calls.csv --scheduler {cluster.scheduler_address}")
    tables = [pd.read_csv(f"{folder}/held-out-probabilities.csv") for folder in ("first", "second", "third")]
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0])
    assert len(pd.read_csv("calls.csv")) == 6
    assert "would be overwritten" in refusal(f"run {saved} --out first")


def test_the_word_on_alignment_covers_only_the_samples_that_it_was_given_for(files, matrix):
    def alignment(line):
        options = parser().parse_args(f"run {line} --out out".split())
        choices = (analysis := chosen_analysis(options, {})).settings.prediction
        (files / "last.arraylab").write_bytes(save_analysis(analysis))
        return choices.align, choices.align_studies

    (files / "other.txt").write_bytes(matrix(["a", "b"] * 4, seed=2))
    assert alignment("study.txt --study other.txt --align") == (False, True)
    assert alignment("last.arraylab --new new.txt --align") == (True, True)
    assert alignment("last.arraylab") == (True, True)
    assert alignment("last.arraylab --new other.txt") == (False, True)
    assert alignment("last.arraylab --study study.txt") == (False, False)


def test_new_samples_that_cannot_be_called_end_with_an_error_after_the_report(files):
    (2 ** read_expression("new.txt").values).T.to_csv("linear.csv")
    assert "add --align" in refusal("run study.txt --new linear.csv --out out --folds 2")
    assert (files / "out/report.html").exists()


def test_an_accession_is_fetched(files, mirror):
    mirror.add_series("GSE7")
    run("run gse7 --out out")
    assert "GPL96" in (files / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.csv --out out", "absent.csv"),
        ("run new.txt --out out", "no class labels"),
        ("run study.txt --out out --class grade", "grade"),
        ("run study.txt --out out --method oracle", "panel-ridge"),
        ("run study.txt --out out --folds 1", "not possible for folds"),
        ("run study.txt --out out --set colour=red", "no choice named"),
        ("run study.txt --out out --read colour=red", "Its options are"),
        ("run study.txt --out study.txt", "study.txt"),
        ("predict study.txt new.txt", "is not"),
    ],
)
def test_a_mistake_is_named_and_ends_with_an_error(files, line, message):
    assert message in refusal(line)


@pytest.mark.parametrize("line", ["run", "run study.txt", "run study.txt --out out --jobs 0", "analyse study.txt"])
def test_a_wrong_command_line_gets_the_usage(files, line, capsys):
    assert refusal(line) == 2 and "usage: arraylab" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "words"), [("--help", "predict"), ("run --help", "--scheduler"), ("predict -h", "--align")]
)
def test_help(line, words, capsys):
    assert refusal(line) == 0 and words in capsys.readouterr().out
