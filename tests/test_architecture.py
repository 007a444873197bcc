import ast
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path.relative_to(ROOT) for folder in ("engine", "pages") for path in (ROOT / folder).rglob("*.py")]
FOLDERS = [
    "engine.core",
    "engine.reading",
    "engine.data",
    "engine.design",
    "engine.steps",
    "engine.reliability",
    "engine.kalman",
    "engine.spectral",
    "engine.wavelet",
    "engine.methods",
    "engine.evaluation",
    "engine.genes",
    "engine.survival",
    "engine.subtypes",
    "engine.prediction",
    "engine.figures",
    "engine.report",
    "engine.storage",
    "engine.analysis",
    "pages.serving",
    "pages.ui",
    "pages.command",
]
"""Each imports only from those before it."""


def is_for_types(branch):
    return ast.unparse(branch.test) == "TYPE_CHECKING"


def imports(path):
    package = ".".join(path.parent.parts)
    tree = ast.parse((ROOT / path).read_text("utf-8"))
    tree.body = [node for node in tree.body if not (isinstance(node, ast.If) and is_for_types(node))]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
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


def test_each_folder_imports_only_from_those_before_it():
    def place(module):
        folder = ".".join(module.split(".")[:2])
        return FOLDERS.index(folder) if folder in FOLDERS else -1

    in_folders = (module for module in GRAPH if place(module) >= 0)
    assert [(module, name) for module in in_folders for name in GRAPH[module] if place(name) > place(module)] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"arraylab", *(".".join(("arraylab", *path.parent.parts)) for path in SOURCES)}


def test_no_private_name_of_a_library_is_imported():
    ours = ("engine", "pages")
    assert [name for names in GRAPH.values() for name in names if "._" in name and not name.startswith(ours)] == []
