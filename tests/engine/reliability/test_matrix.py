import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import make_cohort
from engine.errors import InputError
from engine.reading.scan_tables import read_targets
from engine.reading.scans import read_scan
from engine.reliability.calls import assess_scan
from engine.reliability.examples import simulate_scan
from engine.reliability.matrix import loess, ratio_matrix

SCAN = replace(simulate_scan(1000), name="a.gpr")
PAIR = [SCAN, replace(SCAN.swapped(), name="GSM1_b.gpr.gz")]


def targets(text):
    return read_targets(io.BytesIO(text.encode()))


def test_loess_follows_a_curve_and_ignores_outliers():
    random = np.random.default_rng(0)
    x = random.uniform(6, 16, 3000)
    y = np.sin(x / 3) + random.normal(0, 0.1, 3000) + 5 * (random.random(3000) < 0.1)
    anchors, fitted = loess(x, y).T
    np.testing.assert_allclose(fitted, np.sin(anchors / 3), atol=0.1)


def test_an_intensity_dependent_dye_bias_is_removed_and_unreliable_spots_are_missing():
    biased = replace(SCAN, red=np.sign(SCAN.red) * np.abs(SCAN.red) ** 1.2)
    ratios = ratio_matrix([biased]).values.iloc[0]
    assert list(ratios.notna()) == list(assess_scan(biased).reliable)
    assert ratios.groupby(pd.qcut((SCAN.green + SCAN.red) * ratios**0, 4)).median().abs().max() < 0.1


def test_a_dye_swap_gives_the_same_ratios_and_targets_become_annotations():
    data = ratio_matrix(
        PAIR, targets("FileName,Cy3,Cy5,Batch\nb.gpr,Control ,tumour,02\nscans/A.GPR,tumour,control,01")
    )
    np.testing.assert_allclose(data.values.iloc[0], data.values.iloc[1], atol=1e-6)
    np.testing.assert_allclose(data.values.iloc[0], -ratio_matrix([SCAN]).values.iloc[0])
    assert list(data.samples["Batch"]) == ["01", "02"] and list(data.samples["sample dye"]) == ["Cy3", "Cy5"]
    assert list(data.samples[data.label]) == ["tumour", "tumour"]
    assert "tumour to control" in data.notes[0]


def test_the_reference_is_the_rna_on_most_arrays_unless_named():
    sheet = targets("File\tCy3\tCy5\na\tALL\tmix\nGSM1_b\tmix\tAML")
    assert list(ratio_matrix(PAIR, sheet).samples["sample RNA"]) == ["ALL", "AML"]
    assert list(ratio_matrix(PAIR, sheet, reference="ALL").samples["sample RNA"]) == ["mix", "AML"]


def arrays(rows, headings="Cy3,Cy5"):
    """A matrix of one scan many times, with its channels exchanged in every second row."""
    scans = [replace(SCAN.swapped() if n % 2 else SCAN, name=f"s{n}") for n in range(len(rows))]
    return ratio_matrix(scans, targets("\n".join([f"File,{headings}", *(f"s{n},{r}" for n, r in enumerate(rows))])))


@pytest.mark.parametrize(
    ("reference", "sample"),
    [("normal_{}", "tumour_{}"), ("P{} healthy", "P{} lesion"), ("{}N", "{}T"), ("day0_rep{}", "day7_rep{}")],
)
def test_numbered_pairs_are_all_turned_the_same_way_and_are_no_classes(reference, sample):
    pairs = [(reference.format(n), sample.format(n)) for n in (1, 2, 3, 4)]
    data = arrays([",".join(pair[::-1] if n % 2 else pair) for n, pair in enumerate(pairs)])
    assert list(data.samples["sample RNA"]) == [own for _, own in pairs]
    np.testing.assert_allclose(data.values, np.tile(data.values.iloc[0], (4, 1)), atol=1e-6)
    assert data.label is None


@pytest.mark.parametrize(
    ("headings", "rows", "classes"),
    [
        ("Cy3,Cy5", ["UHR,ALL_1", "ALL_2,UHR", "UHR,AML_1", "AML_2,UHR"], ["ALL", "ALL", "AML", "AML"]),
        ("Cy3,Cy5", ["pool,day1", "day1,pool", "pool,day7", "day7,pool"], ["day1", "day1", "day7", "day7"]),
        ("Label,Cy3,Cy5", ["x,pool,a", "y,a,pool", "x,pool,b", "y,b,pool"], list("aabb")),
        ("Type,Phenotype", ["forward,a", "swap,a", "forward,b", "swap,b"], list("aabb")),
        ("Label,Cy3,Cy5", ["x,pre,post", "y,post,pre"] * 2, None),
        ("Label", ["x", "y"] * 2, None),
    ],
)
def test_the_class_is_biological_or_there_is_none(headings, rows, classes):
    cohort = make_cohort(arrays(rows, headings))
    assert (list(cohort.labels) if cohort.design.label else None) == classes


def test_repeated_names_are_made_distinct():
    scan = replace(SCAN, spots=SCAN.spots.assign(id=["", "x"] * 500))
    values = ratio_matrix([scan, scan]).values
    assert values.shape == (2, 1000) and values.index.is_unique and values.columns.is_unique


@pytest.mark.parametrize(
    ("scans", "sheet", "message"),
    [
        ([], None, "at least one"),
        ([SCAN, simulate_scan(900)], None, "900 spots"),
        ([SCAN, replace(SCAN, spots=SCAN.spots[::-1])], None, "Spot 1 has one id"),
        (PAIR, "File,Cy3,Cy5\na,x,y", "no row for GSM1_b"),
        ([SCAN], "File,Cy3,Cy5\na,x,y\na,y,x", "2 rows for a.gpr"),
        ([SCAN], "File,Cy3,Cy5\na,,y", "both Cy3 and Cy5 for a.gpr"),
        ([replace(SCAN, green=-SCAN.green)], None, "a.gpr: Only"),
    ],
)
def test_scans_that_do_not_belong_together_are_refused(scans, sheet, message):
    with pytest.raises(InputError, match=message):
        ratio_matrix(scans, sheet and targets(sheet))


@pytest.mark.parametrize(
    ("study", "pattern", "gal"), [("swirl", "swirl.?.*", "swirl_fish"), ("coral", "coral5*", "coral")]
)
def test_real_dye_swaps_correlate_once_turned_round(shared, study, pattern, gal):
    folder = shared / "files/two-channel"
    scans = [read_scan(path, layout=folder / f"{gal}.gal") for path in sorted(folder.glob(pattern))]
    data = ratio_matrix(scans, read_targets(folder / f"{study}_targets.txt"))
    assert (data.values.T.corr() > 0.1).all(axis=None)
    with pytest.raises(InputError, match="class"):
        make_cohort(data).labels  # noqa: B018
    if study == "swirl":  # the mutant lacks BMP2
        assert data.values.loc[:, data.genes["name"] == "BMP2"].mean(axis=None) < -1
