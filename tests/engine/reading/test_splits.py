"""Training and test files, their labels, and repeated gene ids."""

import io

import numpy as np
import pandas as pd
import pytest

from engine import fit_predictor, make_model
from engine.data.read import AmbiguousFileError, ReadOptions, add_labels, read_expression, read_files
from engine.errors import InputError


def matrix(samples, genes=None):
    genes = genes or [f"g{i}" for i in range(30)]
    levels = np.random.default_rng(0).normal(8, 2, (len(genes), 1))
    values = levels + np.random.default_rng(len(samples)).normal(0, 0.3, (len(genes), len(samples)))
    return pd.DataFrame(values.round(2), pd.Index(genes, name="Symbol"), list(samples))


def upload(name, content):
    file = io.BytesIO((content if isinstance(content, str) else content.to_csv()).encode())
    file.name = name
    return file


def read(options=None, **files):
    return read_files([upload(*file) for file in files.items()], options=options or ReadOptions())


def sheet(samples, classes, heading="class"):
    return pd.DataFrame({heading: list(classes)}, pd.Index(list(samples), name="sample"))


def cls(classes):
    return f"{len(classes)} 2 1\n# T N\n{' '.join(classes)}\n"


def labels(data):
    return "".join(data.samples[data.label].fillna("-"))


@pytest.mark.parametrize("name", ["intestine", "testis", "latest", "invalid"])
def test_part_of_a_word_does_not_make_a_test_set(name):
    _, reading = read(**{name: matrix("ABCD"), "colon": matrix("EFGH")})
    assert (reading.test_file, reading.doubts) == ("colon", ("test_file",))


def test_a_name_alone_does_not_make_a_test_set():
    files = {"drug_test": matrix("ABCDEF"), "other": matrix("GH")}
    with pytest.raises(AmbiguousFileError, match="test_file='other'"):
        read(**files)
    assert list(read(ReadOptions(test_file="other"), **files)[0].samples["split"]) == ["train"] * 6 + ["test"] * 2


def test_the_matrix_without_labels_is_the_test_set():
    data, reading = read(a=matrix("EFGHIJ"), b=matrix("ABCD"), c=sheet("ABCD", "TTNN"))
    assert (reading.test_file, labels(data)) == ("a", "TTNN------")


@pytest.mark.parametrize(("tested", "expected"), [("ABC", "---"), ("ABCD", "----"), ("CDEFG", "-----")])
def test_test_samples_do_not_take_the_labels_of_their_namesakes(tested, expected):
    files = {"train": matrix("ABCD"), "test": matrix(tested)}
    assert labels(read(**files, labels=sheet("ABCD", "TTNN"))[0]) == "TTNN" + expected
    later = add_labels(read(**files)[0], upload("labels", sheet("ABCD", "TTNN")))
    assert labels(later) == "TTNN" + expected
    both = add_labels(later, upload("more", sheet(tested, "NTNTN"[: len(tested)], "Diagnosis")))
    assert labels(both) == "TTNN" + "NTNTN"[: len(tested)]


@pytest.mark.parametrize(("trained", "tested", "listed"), [("ABCDEF", "ABCD", "ABCD"), ("ABCD", "ABCDEF", "ABCDEFGH")])
def test_labels_named_for_training_never_go_to_test_namesakes(trained, tested, listed):
    rows = sheet(listed, "TN" * (len(listed) // 2))
    data, _ = read(ReadOptions(test_file="b"), a=matrix(trained), b=matrix(tested), training_labels=rows)
    assert labels(data) == "TNTN------"


def test_a_training_sheet_that_lacks_a_row_still_labels_the_training_set():
    data, _ = read(train=matrix("ABCDEF"), test=matrix("ABC"), labels=sheet("ABCDE", "TNTNT"))
    assert labels(data) == "TNTNT----"


def test_one_sheet_for_two_sets_with_the_same_names_is_not_joined_crosswise():
    files = {"train": matrix("ABCD"), "test": matrix("ABCD")}
    rows = sheet("ABCDABCD", "TTNNNTNT")
    assert labels(read(**files, labels=rows.assign(set=["train"] * 4 + ["test"] * 4))[0]) == "TTNNNTNT"
    with pytest.raises(InputError, match="training samples first"):
        read(**files, labels=rows.assign(set=["test"] * 4 + ["train"] * 4))


@pytest.mark.parametrize("second", ["NT", "NTTN"])
def test_the_training_cls_and_then_the_test_cls(second):
    data, _ = read(train=matrix("ABCD"), test=matrix("EFGH"[: len(second)]))
    data = add_labels(add_labels(data, upload("a.cls", cls("TTNN"))), upload("b.cls", cls(second)))
    assert labels(data) == "TTNN" + second


def test_label_files_go_with_the_matrices_that_they_are_named_after():
    files = {"a.csv": matrix("ABCD"), "b.csv": matrix("EFGH"), "b.cls": cls("NTNT"), "a.cls": cls("TTNN")}
    assert labels(read(**files)[0]) == "TTNNNTNT"


def test_two_matrices_with_full_clinical_sheets():
    def clinical(samples, classes):
        facts = matrix(samples, [f"LAB{i}" for i in range(60)]).T
        return sheet(samples, classes, "diagnosis").join(facts).assign(age=range(50, 50 + len(samples)))

    data, _ = read(w=clinical("GHIJ", "NTNT"), x=matrix("ABCDEF"), y=matrix("GHIJ"), z=clinical("ABCDEF", "TTTNNN"))
    assert (labels(data), data.values.shape) == ("TTTNNNNTNT", (10, 30))
    assert data.samples["age"].tolist() == [*range(50, 56), *range(50, 54)]


@pytest.mark.parametrize("facts", [{}, {"age": [50, 61], "score": [0.5, 1.5]}])
def test_a_mismatched_sheet_gets_the_real_reason(facts):
    with pytest.raises(InputError, match=r"No sample of the matrix is named in other.*“A”.*“X”"):
        read(values=matrix("ABCD"), other=sheet("XY", "TN").assign(**facts))


def test_a_fault_in_the_matrix_is_not_hidden_by_a_sheet_full_of_numbers():
    clinical = sheet("ABCD", "TTNN").join(matrix("ABCD", ["LAB1", "LAB2", "LAB3", "LAB4", "LAB5"]).T)
    with pytest.raises(InputError, match="“oops” is not a number"):
        read(values=matrix("ABCD").to_csv() + "x,1,oops,2,3\n", clinical=clinical)


REPEATED = [f"g{i % 10}" for i in range(28)] + ["", ""]


def test_repeated_gene_ids_do_not_depend_on_the_order_of_the_rows():
    frame = matrix("ABCD", REPEATED)
    forwards, backwards = read(a=frame)[0], read(a=frame[::-1])[0]
    pd.testing.assert_frame_equal(backwards.values[forwards.values.columns], forwards.values)
    assert forwards.values["g0"].mean() > forwards.values["g0 (2)"].mean() > forwards.values["g0 (3)"].mean()
    assert forwards.genes["Symbol"]["g0 (2)"] == "g0"


def test_repeats_are_paired_by_their_probes_between_training_and_test_files():
    train, test = (matrix(samples, REPEATED) for samples in ("ABCD", "EF"))
    train, test = (frame.assign(Description=list(map("spot {}".format, range(30)))) for frame in (train, -test))
    data, _ = read(train=train, test=test[::-1])
    np.testing.assert_array_equal(data.values.loc["E"], test["E"])


def test_gds507_keyed_by_symbol_in_either_order(shared):
    data = read_expression(shared / "files/expression/GDS507.soft.gz")
    frame = data.values.T.set_axis(data.genes["Gene symbol"])
    forwards, backwards = (read(train=frame.iloc[:, :11], test=frame.iloc[::step, 11:])[0] for step in (1, -1))
    pd.testing.assert_frame_equal(forwards.values, backwards.values)


def test_gds507_keyed_by_symbol_gets_the_same_calls_with_its_rows_reversed(shared):
    data = read_expression(shared / "files/expression/GDS507.soft.gz")
    frame, truth = data.values.T.set_axis(data.genes["Gene symbol"]), data.samples["disease state"]
    tested = truth.groupby(truth).tail(3).index
    train = read(train=frame.drop(columns=tested))[0]
    predictor = fit_predictor(make_model("panel-ridge"), train.values, truth.drop(tested))
    forwards, backwards = (predictor.predict(read(new=frame[tested][::step])[0].values) for step in (1, -1))
    pd.testing.assert_frame_equal(forwards, backwards)
    assert list(forwards["call"]) == list(truth[tested])
