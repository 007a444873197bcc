"""AnnData's h5ad files, as versions 0.6 to 0.14 write them."""

import io
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...errors import InputError
from ...types import Array
from ..limits import check_shape
from .containers import Axis, Contents, categories, choose_matrix, contents, dense, first_level


def is_h5ad(data: bytes) -> bool:
    """Any HDF5 file, so that one of another layout gets a message that says so."""
    return data.startswith(b"\x89HDF\r\n\x1a\n")


def read_h5ad(name: str, data: bytes, matrix: str | None = None) -> Contents:
    """Read `X`, or the named `matrix`: a layer, as "layers/counts", or "raw/X"."""
    import h5py  # slow to import, and most sessions never need it

    with h5py.File(io.BytesIO(data)) as root:
        file = _File(name, root)
        layers = {f"layers/{layer}": path for layer, path in file.children("layers", "keys", "item").items()}
        paths = {"X": "X", **layers, "raw/X": "raw/X", "raw.X": "raw.X"}
        offered = [title for title, path in paths.items() if file.get(path) is not None]
        if not offered or file.get("obs") is None:
            raise InputError(f"{name} is an HDF5 file with no AnnData matrix in it. Save the data with write_h5ad.")
        matrix = choose_matrix(name, offered, matrix)
        values = file.matrix(paths[matrix])
        genes = file.axis(matrix.removesuffix("X") + "var" if matrix.startswith("raw") else "var")
        return contents(name, "AnnData h5ad", values, file.axis("obs"), genes, matrix=matrix, matrices=offered)


@dataclass
class _File:
    """Access that stays inside the file."""

    name: str
    root: Any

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
        return self.get(path)[()]

    def matrix(self, path: str) -> Array:
        node = self.get(path)
        samples, genes = map(int, node.shape if _is_array(node) else _attribute(node, "shape", "h5sparse_shape"))
        check_shape(self.name, genes=genes, samples=samples)
        if (node if _is_array(node) else self.get(f"{path}/data")).dtype.kind not in "biuf":
            raise InputError(f"The matrix of {self.name} does not hold numbers.")
        if _is_array(node):
            return self.array(path)
        parts = [self.array(f"{path}/{part}") for part in ("data", "indices", "indptr")]
        if _text(_attribute(node, "encoding-type", "h5sparse_format")).startswith("csr"):
            return dense(parts[0], parts[1], parts[2], (samples, genes))
        return dense(parts[0], parts[1], parts[2], (genes, samples)).T

    def axis(self, path: str) -> Axis:
        if (node := self.get(path)) is None:
            return Axis(None, {})
        if _is_array(node):  # before 0.7, one array of records
            records = self.array(path)
            ids, *titles = records.dtype.names or ()
            columns = {title: self._decoded(_series(records[title]), f"uns/{title}_categories") for title in titles}
            return Axis(_series(records[ids]), columns)
        index: str | None
        if "_index" in node.attrs:
            index = _text(node.attrs["_index"])
            paths = {title: f"{path}/{title}" for title in (index, *map(_text, node.attrs.get("column-order", ())))}
        else:  # since 0.14
            paths = self.children(path, "columns", "column")
            index = list(paths)[node.attrs["df:index"]] if "df:index" in node.attrs else None
        id_path = None if index is None else paths.pop(index)
        columns = {
            title: self._decoded(self._column(own), f"{path}/__categories/{title}") for title, own in paths.items()
        }
        ordered = {title: own for title, own in paths.items() if self.get(own).attrs.get("ordered")}
        levels = {title: self._column(f"{own}/categories") for title, own in ordered.items()}
        firsts = {title: first_level(self.array(f"{paths[title]}/codes"), own) for title, own in levels.items()}
        return Axis(self._column(id_path) if id_path else None, columns, firsts)

    def children(self, path: str, names: str, prefix: str) -> dict[str, str]:
        """The path of each member of a group. Since 0.14, members may be numbered, with their `names` kept apart."""
        if (node := self.get(path)) is None:
            return {}
        version = (_text(node.attrs.get(f"encoding-{part}")) for part in ("type", "version"))
        if tuple(version) not in (("dataframe", "0.3.0"), ("dict", "0.2.0")):
            return {title: f"{path}/{title}" for title in node}
        titles = self.array(f"{path}/{names}")
        return {_text(title): f"{path}/{prefix}_{place}" for place, title in enumerate(titles)}

    def _column(self, path: str) -> pd.Series | None:
        node = self.get(path)
        if _is_array(node):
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
