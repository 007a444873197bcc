"""Writing results so that a failure or an interruption leaves the earlier files whole."""

import shutil
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from engine import InputError, wording

LISTING = ".arraylab-files"
"""In a folder of results, their names. Only these are ever replaced or deleted."""
_PARTIAL = ".arraylab-partial-"


def check_folder(folder: Path, *, replace: bool) -> None:
    """Refuse, before any work, a folder that cannot be written to or that is in use."""
    check_writable(folder)
    if not replace and (present := sorted(path.name for path in folder.glob("*") if not path.name.startswith("."))):
        raise InputError(
            f"{folder} already holds {wording.listing(present, 3)}. Choose a new folder for --out, or add --replace to "
            "delete the results of the last run there. Other files are never touched."
        )


def check_writable(folder: Path) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    with _explained(folder):
        TemporaryFile(dir=existing).close()


def earlier_results(folder: Path) -> list[Path]:
    names = (folder / LISTING).read_text("utf-8").splitlines() if (folder / LISTING).is_file() else []
    return [path for path in folder.glob("*") if path.name in names]


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to fill. Only when that is done do its files take the place of the last run's."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for abandoned in folder.glob(f"{_PARTIAL}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with TemporaryDirectory(dir=folder, prefix=_PARTIAL) as name:
            yield (fresh := Path(name))
            names, earlier = sorted(path.name for path in fresh.iterdir()), earlier_results(folder)
            if others := [name for name in names if (folder / name).exists() and folder / name not in earlier]:
                raise InputError(
                    f"{folder} holds {wording.listing(others, 3)}, which the last run did not write and this one would "
                    "overwrite. Nothing was changed. Move them, or choose another --out."
                )
            (fresh / LISTING).write_text("\n".join(names), "utf-8")
            with on_signals(signal.SIG_IGN):
                for path in earlier:
                    path.unlink()
                for name in (LISTING, *names):
                    (fresh / name).replace(folder / name)


def write_file(path: Path, content: bytes) -> None:
    with _explained(path):
        if path.exists() and not path.is_file():  # such as a pipe
            path.write_bytes(content)
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=_PARTIAL) as folder:
            (fresh := Path(folder, path.name)).write_bytes(content)
            if path.exists():
                shutil.copymode(path, fresh)
            fresh.replace(path)


@contextmanager
def on_signals(handler: Callable[[int, Any], Any] | signal.Handlers) -> Iterator[None]:
    """Meet Ctrl-C, `kill` and the closing of the terminal with `handler`, unless they are ignored, as under nohup."""
    is_main = threading.current_thread() is threading.main_thread()
    known = (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if is_main and hasattr(signal, name))
    usual = {number: signal.signal(number, handler) for number in known if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, earlier in usual.items():
            signal.signal(number, earlier)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Any earlier files are as they were.") from error
