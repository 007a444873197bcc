"""Input past the limits, and damaged input: nothing but data or an InputError may come out."""

import gzip
import io
import re
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.data.read import read_files
from engine.errors import InputError
from engine.reading import source
from engine.reading.scan_tables import read_targets
from engine.reading.scans import file_role, read_scan


@pytest.mark.parametrize("declared", [b"A1:KN250000", b"A1:A1"])
def test_a_vast_and_nearly_empty_sheet_is_refused_whatever_size_it_declares(declared):
    book, saved, content = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active["A1"], book.active["KN250000"] = "gene", 1
    book.save(saved)
    with zipfile.ZipFile(saved) as honest, zipfile.ZipFile(content, "w") as archive:
        for name in honest.namelist():
            archive.writestr(name, honest.read(name).replace(b"A1:KN250000", declared))
    with pytest.raises(InputError, match="too large: a sheet reaches to cell KN250000"):
        read_files([content])


@pytest.mark.parametrize(("filler", "unit"), [(b"1\t", "characters on a line"), (b"1\n", "lines")])
def test_a_giant_packed_file_is_refused_before_it_is_unpacked(filler, unit):
    content = io.BytesIO(gzip.compress(filler * 5_000_000, 1) * 140)
    tracemalloc.start()
    with pytest.raises(InputError, match=f"too large: the limit is .* {unit}"):
        read_files([content])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * source.MAX_LINE_LENGTH


SEEDS = [path.read_bytes()[:3000] for path in sorted((Path(__file__).parent / "cases").glob("*_*"))]
SEEDS += [
    b"6 2 1\n# T N\n0 0 1 1 0 1\n",
    b"#1.3\n2\t2\t1\t1\nid\tEntrez\tA\tB\nkind\tna\tT\tN\nx\t7\t1.5\t2\ny\t9\t5\t6\n",
    b"@relation r\n@attribute x real\n@attribute 'y z' real\n@attribute c {a,b}\n@data\n1,2,a,{2}\n{0 3, 2 b}\n",
    b"C#x\tC#y\tcD#kind\n1\t2\ta\n3\t4\tb\n",
]
JUNK = [
    b"",
    b"\t",
    b"\n",
    b"\r",
    b",",
    b";",
    b" ",
    b'"',
    b"'",
    b"#",
    b"NA",
    b"1e400",
    b"class",
    b"\xff",
    b"{",
    "²".encode(),
]


@st.composite
def mutated(draw):
    pieces = re.split(rb"([\t\n,])", draw(st.sampled_from(SEEDS)))
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, min(len(pieces), draw(st.sampled_from([8, 60, 3000])))))
        length = draw(st.sampled_from([0, 1, 2, 15, 3000]))
        pieces[start : start + length] = [draw(st.sampled_from(JUNK))] * draw(st.integers(1, 3))
    return b"".join(pieces)


@settings(max_examples=120)
@given(st.lists(mutated(), min_size=1, max_size=2))
def test_mutated_files_are_read_or_refused(contents):
    for read in (read_scan, file_role, read_targets):
        with suppress(InputError):
            read(io.BytesIO(contents[0]))
    with suppress(InputError):
        data, reading = read_files([io.BytesIO(content) for content in contents])
        assert data.values.index.is_unique and data.values.columns.is_unique
        assert data.values.index.equals(data.samples.index) and data.values.columns.equals(data.genes.index)
        assert reading.summary(data)
