"""The dashboard's pages. They import `engine`, which in an installed ArrayLab is another name for `arraylab.engine`."""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


class _InstalledEngine(Loader):
    """Gives the installed modules under the short name, so that a running program has one copy of each."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.partition(".")[0] == "engine" else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"arraylab.{module.__name__}")


if __name__ == "arraylab.pages":
    sys.meta_path.insert(0, _InstalledEngine())
