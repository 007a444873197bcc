import pytest

from engine.data.catalogue import folder_datasets
from engine.errors import InputError

MATRIX, SHEET = "x" * 1000, "x" * 50


def listing(folder):
    return {name: [path.name for path in paths] for name, paths in folder_datasets(folder).items()}


def test_matrices_are_paired_with_their_labels(tmp_path):
    for name in ["a.gct.gz", "a.res", "b.v2.CSV", "c.tsv", "tumour_samples.csv", "README.txt", "plot.png"]:
        (tmp_path / name).write_text(MATRIX)
    for name in ["a.cls", "b.v2_samples.csv", "c.xlsx", "orphan.cls"]:
        (tmp_path / name).write_text(SHEET)
    assert listing(tmp_path) == {
        "a.gct.gz": ["a.gct.gz", "a.cls"],
        "a.res": ["a.res", "a.cls"],
        "b.v2.CSV": ["b.v2.CSV", "b.v2_samples.csv"],
        "c.tsv": ["c.tsv", "c.xlsx"],
        "tumour_samples.csv": ["tumour_samples.csv"],
    }


def test_nothing_hidden_or_outside_is_offered(tmp_path):
    folder = tmp_path / "data"
    (folder / "folder.csv").mkdir(parents=True)
    for name in ["data/a.csv", "data/.hidden.csv", "data/~$lock.xlsx", "data-private.csv"]:
        (tmp_path / name).write_text(MATRIX)
    outside = "../data-private.csv"
    links = {"out.csv": outside, "a.cls": outside, "shy.csv": ".hidden.csv", "loop.csv": "loop.csv", "b.csv": "a.csv"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (tmp_path / "alias").symlink_to(folder)
    assert listing(folder) == listing(tmp_path / "alias") == {"a.csv": ["a.csv"], "b.csv": ["b.csv"]}


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere cannot be read"):
        folder_datasets(tmp_path / "nowhere")
