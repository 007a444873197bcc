"""AnnData's h5ad files, as versions 0.6 to 0.12 write them."""

import io
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ...errors import InputError
from ...types import Array
from ..source import MAX_VALUES, check_shape
from .containers import MAX_ANNOTATION_CELLS, Axis, Contents, categories, choose_matrix, contents, dense, isolated

_MAX_ARRAY_BYTES = 8 * MAX_VALUES


def is_h5ad(data: bytes) -> bool:
    """Any HDF5 file, so that one of another layout gets a message that says so."""
    return data.startswith(b"\x89HDF\r\n\x1a\n")


def read_h5ad(name: str, data: bytes, matrix: str | None = None) -> Contents:
    """Read `X`, or the named `matrix`: a layer, as "layers/counts", or "raw/X"."""
    damaged = f"{name} is an HDF5 file that is damaged or cut short. Copy or save it again."
    return isolated(partial(parse_h5ad, name, data, matrix), damaged)


def parse_h5ad(name: str, data: bytes, matrix: str | None = None) -> Contents:
    """`read_h5ad` in this process, for a file that is known to be sound."""
    import h5py  # slow to import, and most sessions never need it

    with h5py.File(io.BytesIO(data)) as root:
        file = _File(name, root)
        layers = [f"layers/{layer}" for layer in file.get("layers") or ()]
        offered = [path for path in ("X", *layers, "raw/X", "raw.X") if file.get(path) is not None]
        if not offered or file.get("obs") is None:
            raise InputError(f"{name} is an HDF5 file with no AnnData matrix in it. Save the data with write_h5ad.")
        matrix = choose_matrix(name, offered, matrix)
        values = file.matrix(matrix)
        genes = file.axis(matrix.removesuffix("X") + "var" if matrix.startswith("raw") else "var")
        return contents(name, "AnnData h5ad", values, file.axis("obs"), genes, matrix=matrix, matrices=offered)


@dataclass
class _File:
    """Access that stays inside the file and within the size limits."""

    name: str
    root: Any
    cells: int = 0

    def get(self, path: str) -> Any:
        """The group or array at a path, or None."""
        import h5py

        node = self.root
        for part in path.split("/"):
            if (link := node.get(part, getlink=True)) is None:
                return None
            node = node[part] if isinstance(link, h5py.HardLink) else None
            if node is None or (isinstance(node, h5py.Dataset) and (node.external or node.is_virtual)):
                raise InputError(f"{self.name} links to data that is stored elsewhere. Save it as one whole file.")
        return node

    def array(self, path: str) -> Array:
        node = self.get(path)
        if max(node.size, math.prod(node.chunks or ())) * node.dtype.itemsize > _MAX_ARRAY_BYTES:
            raise InputError(f"{self.name} is too large: one of its arrays takes over {_MAX_ARRAY_BYTES / 1e6:.0f} MB.")
        return node[()]

    def matrix(self, path: str) -> Array:
        node = self.get(path)
        samples, genes = map(int, node.shape if _is_array(node) else _attribute(node, "shape", "h5sparse_shape"))
        check_shape(self.name, genes=genes, samples=samples)
        if (numbers := node if _is_array(node) else self.get(f"{path}/data")).dtype.kind not in "biuf":
            raise InputError(f"The matrix of {self.name} does not hold numbers.")
        if _is_array(node):
            return self.array(path)
        if numbers.size > samples * genes:
            raise ValueError("more values than places")
        parts = [self.array(f"{path}/{part}") for part in ("data", "indices", "indptr")]
        if _text(_attribute(node, "encoding-type", "h5sparse_format")).startswith("csr"):
            return dense(parts[0], parts[1], parts[2], (samples, genes))
        return dense(parts[0], parts[1], parts[2], (genes, samples)).T

    def axis(self, path: str) -> Axis:
        if (node := self.get(path)) is None:
            return Axis(None, {})
        if _is_array(node):  # before 0.7, one array of records
            self._count(node.size * len(node.dtype.names))
            records = self.array(path)
            ids, *titles = records.dtype.names or ()
            columns = {title: self._decoded(_series(records[title]), f"uns/{title}_categories") for title in titles}
            return Axis(_series(records[ids]), columns)
        index = _text(node.attrs["_index"])
        titles = [title for title in map(_text, node.attrs.get("column-order", ())) if title != index]
        columns = {
            title: self._decoded(self._column(f"{path}/{title}"), f"{path}/__categories/{title}") for title in titles
        }
        return Axis(self._column(f"{path}/{index}"), columns)

    def _column(self, path: str) -> pd.Series | None:
        node = self.get(path)
        if _is_array(node):
            self._count(node.size)
            return _series(self.array(path))
        if "codes" in node:
            return self._decoded(self._column(f"{path}/codes"), f"{path}/categories")
        if "mask" in node and (values := self._column(f"{path}/values")) is not None:
            return values.astype("str").mask(self.array(f"{path}/mask").astype(bool))
        return None

    def _decoded(self, codes: pd.Series | None, path: str) -> pd.Series | None:
        """A column, with its codes replaced if there are categories at `path`."""
        if codes is None or self.get(path) is None or (levels := self._column(path)) is None:
            return codes
        return categories(codes.to_numpy(int), levels)

    def _count(self, cells: int) -> None:
        self.cells += cells
        if self.cells > MAX_ANNOTATION_CELLS:
            raise InputError(f"{self.name} is too large: its annotations have over {MAX_ANNOTATION_CELLS:,} cells.")


def _is_array(node: Any) -> bool:
    return hasattr(node, "dtype")


def _attribute(node: Any, name: str, earlier_name: str) -> Any:
    return node.attrs[name if name in node.attrs else earlier_name]


def _text(cell: object) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _series(cells: Array) -> pd.Series | None:
    if cells.ndim != 1 or cells.dtype.kind not in "biufOS":
        return None
    return pd.Series(map(_text, cells), dtype="str") if cells.dtype.kind in "OS" else pd.Series(cells)
