import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before NumPy loads; tests run side by side
os.environ.setdefault("OMP_NUM_THREADS", "1")

import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real files and reference data sets that maintainers keep beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the reference data in ../shared, which is not distributed")
    return folder


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """No test, nor any program that it starts, reaches the real download hosts or the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARRAYLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ARRAYLAB_DATA_URL", "offline:")  # not an address: a request fails before it opens a socket
        patch.setenv("ARRAYLAB_GEO_URL", "offline:")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


class Mirror(ThreadingHTTPServer):
    """A local stand-in for GEO (under /geo) and for the host of the papers' data (under /data).

    `files` maps a path to its bytes. `faults` maps a path to an HTTP status or to "silent" (no answer), "stall" (half,
    then silence), "drop" (hang up), "cut" (half, then hang up) or "unsized cut" (the same without a length); or to a
    list of these, which the next requests meet one by one. `requests` lists the paths asked for.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests, self.pauses = {}, {}, [], []
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def add_geo(self, name, content):
        """Serve a series matrix, a GDS file or a platform annotation at GEO's path for `name`, and return the path."""
        accession = name.replace("-", ".").replace("_", ".").split(".")[0]
        section = {"GSE": "series/{}/matrix", "GDS": "datasets/{}/soft", "GPL": "platforms/{}/annot"}[accession[:3]]
        stub = accession[: max(3, len(accession) - 3)] + "nnn"
        folder = f"/geo/{section.format(f'{stub}/{accession}')}/"
        self.files[folder + name] = gzip.compress(content.encode()) if isinstance(content, str) else content
        self.files[folder] = self.files.get(folder, b"") + f'<a href="{name}">{name}</a>\n'.encode()
        return folder + name

    def add_submitted_table(self, platform, content):
        """Serve the answer of GEO's site to a request for a platform's full table, and return the path."""
        path = f"/geo/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
        self.files[path] = content.encode()
        return path

    def add_counts(self, accession, counts):
        """Serve NCBI's counts for a series, from a table of genes by Entrez id × samples, and return the path."""
        file = f"{accession}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
        path = f"/geo/download/?type=rnaseq_counts&acc={accession}&format=file&file={file}"
        self.files[path] = gzip.compress(counts.to_csv(sep="\t", index_label="GeneID").encode())
        return path

    def add_series(self, name, platform="GPL96", *, genes=120):
        """Serve a made-up series, named like "GSE7" or "GSE7-GPL96", of six normal samples and six tumours."""
        samples = [f"GSM{number}" for number in range(1, 13)]
        values = np.random.default_rng(0).normal(8, 1, (genes, 12))
        values[:20, 6:] += 2
        rows = [
            ["!Series_title", '"A made-up series"'],
            ["!Series_geo_accession", f'"{name.partition("-")[0]}"'],
            ["!Sample_geo_accession", *samples],
            ["!Sample_platform_id", *[f'"{platform}"'] * 12],
            ["!Sample_characteristics_ch1", *['"disease: normal"'] * 6, *['"disease: tumour"'] * 6],
            ["!series_matrix_table_begin"],
            ['"ID_REF"', *samples],
            *([f'"{number}_at"', *map("{:.3f}".format, row)] for number, row in enumerate(values)),
            ["!series_matrix_table_end"],
        ]
        return self.add_geo(f"{name}_series_matrix.txt.gz", "".join("\t".join(row) + "\n" for row in rows))


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content, fault = self.server.files.get(self.path), self.server.faults.get(self.path)
        if isinstance(fault, list):
            fault = fault.pop(0) if fault else None
        if content is None or isinstance(fault, int):
            self.send_error(fault or 404)
            return
        if fault not in ("silent", "drop"):
            self.send_response(200)
            if fault != "unsized cut":
                self.send_header("Content-Length", len(content))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(content[: len(content) // 2] if fault else content)
        if fault in ("silent", "stall"):
            self.server.stopped.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """A running `Mirror` that all downloads go to, with an empty cache at `mirror.cache`.

    The pauses between tries are listed in `mirror.pauses`, and not taken.
    """
    server = Mirror()
    server.cache = tmp_path / "cache"
    monkeypatch.setenv("ARRAYLAB_CACHE", str(server.cache))
    monkeypatch.setenv("ARRAYLAB_DATA_URL", f"{server.url}/data")
    monkeypatch.setenv("ARRAYLAB_GEO_URL", f"{server.url}/geo")
    monkeypatch.setattr("engine.data.download.sleep", server.pauses.append)
    yield server
    server.stop()
