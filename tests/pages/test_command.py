import errno
import io
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from dask.distributed import LocalCluster
from python_calamine import CalamineWorkbook

from engine import Analysis, open_analysis, open_model, read_expression, save_analysis
from pages.command import main, parser, terminal, writing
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
    saved = open_analysis(next((files / "out").glob("*.arraylab")))
    assert (saved.settings.design.folds, saved.settings.preset("svm")) == (4, "paper")
    board = pd.read_csv("out/leaderboard.csv", index_col="Method")
    assert board.loc["Signature", "Balanced accuracy"] == saved.evaluate("signature").balanced_accuracy
    book = CalamineWorkbook.from_path("out/tables.xlsx")
    listed = {row[0] for row in book.get_sheet_by_name("Contents", load_merged_cells=False).to_python()[1:]}
    assert listed == {path.stem for path in (files / "out").glob("*.csv")}
    predictor = open_model("out/model.arraylab-model")
    assert predictor.fingerprint in (files / "out/report.html").read_text("utf-8")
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
    assert "would be overwritten" in refusal(f"run {saved} --out first --replace")


def test_the_word_on_alignment_covers_only_the_samples_that_it_was_given_for(files, matrix):
    def alignment(line):
        options = parser().parse_args(f"run {line} --out out".split())
        choices = (analysis := chosen_analysis(options, {})[0]).settings.prediction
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


def contents(folder):
    return {path.name: path.read_bytes() if path.is_file() else None for path in Path(folder).iterdir()}


@pytest.fixture
def small(files, matrix):
    """Three samples against three."""
    (files / "small.txt").write_bytes(matrix(["treated"] * 3 + ["wild"] * 3))


def test_a_small_experiment_opens_on_its_design_and_gets_genes_but_no_classifier(small, capsys):
    run("run small.txt --reference wild --out out")
    said = capsys.readouterr().err
    analysis = open_analysis(next(Path("out").glob("*.arraylab")))
    assert "treated against wild" in said.splitlines()[0] and all(said.count(own) == 1 for own in analysis.summary())
    assert not {"model.arraylab-model", "leaderboard.csv"} & contents("out").keys()


def test_unlabelled_data_gets_its_quality_report(files):
    run("run new.txt --out out")
    assert "Quality" in Path("out/report.html").read_text("utf-8") and "model.arraylab-model" not in contents("out")


def test_follow_up_gives_a_risk_model_that_scores_new_samples(files, matrix):
    Path("patients.txt").write_bytes(matrix([*"ab"] * 20, labelled=False))
    sheet = {
        "sample": [f"s{n}" for n in range(40)],
        "t": [(n % 2) * 50 + n + 1 for n in range(40)],
        "e": [1, 1, 1, 0] * 10,
    }
    pd.DataFrame(sheet).to_csv("sheet.csv", index=False)
    run("run patients.txt sheet.csv --time t --event e --folds 2 --out out")
    run("predict out/risk-model.arraylab-model new.txt --out risks.csv")
    scores = pd.read_csv("risks.csv")["Risk score"]
    assert scores[::2].min() > scores[1::2].max() and "model.arraylab-model" not in contents("out")


@pytest.mark.parametrize("classes", ["a", "a --without-class b"])
def test_leaving_out_too_many_classes_gets_the_reason(files, capsys, classes):
    with suppress(SystemExit):
        run(f"run study.txt --out out --without-class {classes}")
    assert "left out" in capsys.readouterr().err.splitlines()[0]


def test_a_question_names_the_flag_that_answers_it(files, matrix):
    Path("bare.txt").write_bytes(matrix([*"ab"] * 4, labelled=False))
    sheet = {"sample": [f"s{n}" for n in range(8)], "diet": [*"ab"] * 4, "light cycle": [*"xxyy"] * 2}
    pd.DataFrame(sheet).to_csv("sheet.csv", index=False)
    asked = refusal("run bare.txt sheet.csv --out out")
    assert "--class diet" in asked and "--class 'light cycle'" in asked and not Path("out").exists()


def test_a_used_folder_is_refused_or_replaced_whole_and_other_files_are_never_touched(small):
    run("run study.txt --new new.txt --folds 2 --out out")
    Path("out/notes.csv").write_text("mine")
    before = contents("out")
    assert "--replace" in refusal("run small.txt --out out") and contents("out") == before
    run("run small.txt --out out --replace")
    run("run small.txt --out fresh")
    assert contents("out").keys() == {"notes.csv", *contents("fresh")} and before.keys() - contents("out").keys()

    Path("own").mkdir()
    (table := Path("own", next(Path("fresh").glob("*.csv")).name)).write_text("mine")
    assert "did not write" in refusal("run small.txt --out own --replace") and contents("own") == {table.name: b"mine"}


FAILURES = {
    "No space left": OSError(errno.ENOSPC, "No space left on device"),
    "Stopped": KeyboardInterrupt(),
    "ran out of memory": MemoryError(),
}


@pytest.mark.parametrize("said", FAILURES)
def test_a_failure_while_writing_leaves_the_earlier_files_whole(small, monkeypatch, said):
    def cut_short(path, content, write=Path.write_bytes):
        write(path, content[:10] if path.suffix == ".csv" else content)
        if path.suffix == ".csv":
            raise FAILURES[said]

    run("run small.txt --out out")
    Path("model").write_bytes(Analysis(read_expression("study.txt")).prediction.model_file())
    run("predict model new.txt --out out/calls.csv")
    before = contents("out")
    monkeypatch.setattr(Path, "write_bytes", cut_short)
    for line in ("run small.txt --fdr 0.01 --out out --replace", "predict model study.txt --out out/calls.csv"):
        assert said in refusal(line) and contents("out") == before


def test_ctrl_c_cannot_come_between_the_old_results_and_the_new(tmp_path, monkeypatch):
    def interrupted(path, target, move=Path.replace):
        signal.raise_signal(signal.SIGINT)
        return move(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with writing.replacing_results(tmp_path) as folder:
        for name in "ab":
            (folder / name).touch()
    assert contents(tmp_path).keys() == {"a", "b", writing.LISTING}


@pytest.mark.parametrize("line", ["run study.txt --out new.txt/out", "predict model new.txt --out study.txt/calls.csv"])
def test_a_place_that_cannot_be_written_is_noticed_before_the_work(files, monkeypatch, line):
    for work in ("_load", "open_model"):
        monkeypatch.setattr(terminal, work, pytest.fail)
    assert "cannot be written" in refusal(line)


def start(line, before=""):
    program = f"from pages.command import main\n{before}\nmain({line.split()})"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    return psutil.Popen([sys.executable, "-c", program], env=environment, stderr=subprocess.DEVNULL)


def soon(condition):
    deadline = time.monotonic() + 90
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


BUSY_WORKERS = """
import joblib, pathlib, time
from pages.command import terminal
work = joblib.delayed(lambda: (pathlib.Path("busy").touch(), time.sleep(200)))
terminal._run = lambda *_: joblib.Parallel(2)([work(), work()])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_workers_do_not_outlive_a_killed_run(files):
    with start("run study.txt --out out --jobs 2", BUSY_WORKERS) as command:
        is_busy, workers = soon(Path("busy").exists), command.children(recursive=True)
        command.kill()

    def is_alive(worker):
        with suppress(psutil.NoSuchProcess):
            return worker.status() != psutil.STATUS_ZOMBIE

    assert is_busy and len(workers) >= 2 and soon(lambda: not any(map(is_alive, workers)))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_part_of_a_download_does_not_outlive_a_killed_run(files, mirror, how):
    mirror.faults[path := mirror.add_series("GSE7", genes=3000)] = "stall"
    with start("run GSE7 --out out") as command:
        is_downloading = soon(lambda: path in mirror.requests)
        time.sleep(0.3)
        getattr(command, how)()
    assert is_downloading and not [own for own in mirror.cache.rglob("*") if "partial" in own.name or "gz" in own.name]


def test_an_accession_is_fetched(files, mirror):
    mirror.add_series("GSE7")
    run("run gse7 --out out")
    assert "GPL96" in (files / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.csv --out out", "absent.csv"),
        ("run study.txt --out out --reference c", "“a”"),
        ("run study.txt --out out --contrast Nonsense", "Nonsense"),
        ("run study.txt --out out --gene-sets kegg", "hallmark"),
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
