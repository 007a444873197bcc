"""Input past the limits, and damaged input: nothing but data or an InputError may come out."""

import gzip
import io
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import h5py
import openpyxl
import psutil
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import add_symbols, load_dataset
from engine.data.read import ReadOptions, read_expression, read_files
from engine.errors import InputError
from engine.reading import limits
from engine.reading.combine import read_together
from engine.reading.scan_tables import read_targets
from engine.reading.scans import file_role, read_scan
from engine.reading.source import read_bytes

CONTAINERS = Path(__file__).parent / "containers"
SMALL = b"gene,a,b\nx,1,2\ny,3,4\n"


def one_long_string():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet, cells = book.add_worksheet(), ["x" * 32_000] * 100
        for row in range(200):
            sheet.write_row(row, 0, cells)
    return content


def one_far_cell():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["KN250000"] = "gene", 1
    book.save(content)
    return content


def one_vast_annotation():
    with h5py.File(content := io.BytesIO(read_bytes(CONTAINERS / "study.h5ad.gz")), "r+") as file:
        del file["obs/age"]
        file.create_dataset("obs/age", (2 * 10**8,), float, chunks=True, fillvalue=1)
    return content


def endless_lines():
    return io.BytesIO(gzip.compress(b"1\n" * 5_000_000, 9) * 140)


@pytest.mark.parametrize("make", [one_long_string, one_far_cell, one_vast_annotation, endless_lines])
def test_a_small_file_that_unfolds_is_refused_and_the_next_is_read(monkeypatch, make):
    monkeypatch.setattr(limits, "MEMORY", 350e6)
    with pytest.raises(InputError, match="too large"):
        read_files([make()])
    assert read_expression(io.BytesIO(SMALL)).values.shape == (2, 2)


def test_an_r_file_that_unfolds_is_refused():
    with pytest.raises(InputError, match="too large"):
        read_files([CONTAINERS / "long.rds"])


def test_a_platform_table_of_empty_columns_is_refused():
    with pytest.raises(InputError, match="too large"):
        add_symbols(load_dataset("leukemia"), io.BytesIO(b"ID\tSymbol" + b"\t" * 20_000 + b"\n" + b"a\tb\n" * 20_000))


@pytest.mark.parametrize(
    ("read", "message"),
    [(partial(os._exit, 139), "damaged"), (partial(bytearray, 2**60), "memory"), (partial(int, "x"), "damaged")],
    ids=["crash", "no memory", "any error"],
)
def test_each_way_to_fail_gets_a_sentence(read, message):
    with pytest.raises(InputError, match=message):
        limits.within_limits(read)


def test_a_reader_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.3)
    with pytest.raises(InputError, match="takes over 1 second"):
        limits.within_limits(partial(sum, range(10**15)))


def test_a_worker_is_used_again_unless_its_reading_was_stopped():
    def stop(share):
        raise KeyboardInterrupt

    worker = limits.within_limits(os.getpid)
    with pytest.raises(InputError, match="empty"):
        read_files([io.BytesIO()])
    assert limits.within_limits(os.getpid) == worker != os.getpid()
    with pytest.raises(KeyboardInterrupt):
        read_files([io.BytesIO(SMALL)], progress=stop)
    assert not psutil.pid_exists(worker)


def test_a_busy_worker_does_not_outlive_a_killed_run():
    program = (
        "import functools, os, time; from engine.reading.limits import within_limits as run; "
        "print(run(os.getpid), flush=True); run(functools.partial(time.sleep, 60))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, cwd=Path(__file__).parents[3]
    ) as run:
        worker = psutil.Process(int(run.stdout.readline()))
        time.sleep(0.2)
        run.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(300):
            if worker.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        assert worker.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(("genes", "samples"), [(250_001, 2), (10, 10_001), (200_000, 400)])
def test_a_matrix_past_a_limit_is_refused(genes, samples):
    with pytest.raises(InputError, match="too large"):
        limits.check_shape("file", genes=genes, samples=samples)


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
        try:
            read(io.BytesIO(contents[0]))
        except InputError as error:
            assert "cannot be read" not in str(error), error.__cause__
    with suppress(InputError):
        data, reading = read_together(*map(io.BytesIO, contents), options=ReadOptions())
        assert data.values.index.is_unique and data.values.columns.is_unique
        assert data.values.index.equals(data.samples.index) and data.values.columns.equals(data.genes.index)
        assert reading.summary(data)
