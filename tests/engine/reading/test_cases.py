"""Layouts from public bug reports, each with its right result in cases/cases.json."""

import json
from pathlib import Path

import pytest

from engine import read_expression, read_files, read_scan

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))


def cases(call):
    return pytest.mark.parametrize("case", [case for case in CASES if case["call"] == call], ids=lambda c: c["name"])


@cases("read_expression")
@pytest.mark.parametrize("read", [read_expression, lambda *files: read_files(files[::-1])[0]], ids=["script", "upload"])
def test_a_matrix_gives_its_stated_result(case, read):
    data, expected = read(*(FOLDER / name for name in case["files"])), dict(case["expect"])
    labels = data.samples[data.label] if data.label else None
    found = {
        "samples": len(data.values),
        "genes": data.values.shape[1],
        "sample_ids": list(data.values.index),
        "first_value": data.values.iloc[0, 0],
        "label_column": data.label,
        "any_label_column": bool(data.label),
        "labels": data.label and labels.value_counts().to_dict(),
        "labels_in_order": data.label and [label or None for label in labels.fillna("")],
    }
    assert expected.pop("notes_lack", "\n") not in " ".join(data.notes)
    assert set(expected.pop("annotations_include", ())) <= set(data.samples)
    assert {fact: found[fact] for fact in expected} == expected


@cases("read_scan")
def test_a_scan_gives_its_stated_result(case):
    scan = read_scan(FOLDER / case["files"][0], **case.get("kwargs", {}))
    found = {"spots": len(scan), "first_green": scan.green[0], "first_red": scan.red[0]}
    assert found == pytest.approx(case["expect"])
