import ast
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path.relative_to(ROOT) for folder in ("engine", "pages") for path in (ROOT / folder).rglob("*.py")]
LAYERS = [
    {"data", "reading"},
    {"reliability", "kalman", "spectral", "wavelet", "steps"},
    {"methods"},
    {"evaluation"},
    {"prediction", "genes"},
    {"figures"},
    {"report"},
    {"analysis"},
]


def imports(path):
    package = ".".join(path.parent.parts)
    for node in ast.walk(ast.parse((ROOT / path).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parent.parts):  # else, the installed name
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (name if (name := f"{module}.{alias.name}") in MODULES else module for alias in node.names)


MODULES = {".".join(path.with_suffix("").parts).removesuffix(".__init__"): path for path in SOURCES}
GRAPH = {module: set(imports(path)) for module, path in MODULES.items()}


def test_imports_form_no_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) >= GRAPH.keys()


def test_the_engine_knows_nothing_of_what_is_above_them():
    for module, imported in GRAPH.items():
        tops = {name.partition(".")[0] for name in imported}
        if module.startswith("engine"):
            assert not tops & {"streamlit", "pages", "app"}, module
            assert "plotly" not in tops or module.startswith(("engine.figures", "engine.report")), module


def test_the_engines_layers_import_only_downwards():
    depth = {f"engine.{name}": place for place, names in enumerate(LAYERS) for name in names}

    def layer(module):
        return depth.get(".".join(module.split(".")[:2]), -1)

    for module, imported in GRAPH.items():
        if module.startswith("engine."):
            assert max(map(layer, imported), default=-1) <= layer(module), module


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"arraylab", *(".".join(("arraylab", *path.parent.parts)) for path in SOURCES)}


def test_the_pages_reach_the_engine_through_one_module():
    assert [
        module
        for module in GRAPH
        if module.startswith("pages") and any(name.startswith("engine") for name in GRAPH[module])
    ] == ["pages.engine"]


def test_no_private_name_of_a_library_is_imported():
    ours = ("engine", "pages")
    assert [name for names in GRAPH.values() for name in names if "._" in name and not name.startswith(ours)] == []
