"""Collecting garbage between runs.

Streamlit's own collection after every run is switched off in its configuration. It takes longer than most runs, and
longer with every viewer. Without any, though, the arrays that finished runs leave in cycles would pile up.
"""

import gc
import threading
import time
from functools import cache

_LEAST_PAUSE = 1.0  # seconds
_MOST_SHARE = 0.03  # of the server's time

_has_run = threading.Event()


def collect_soon() -> None:
    _has_run.set()
    _collector()


@cache
def _collector() -> None:
    threading.Thread(target=_collect_after_runs, name="garbage", daemon=True).start()


def _collect_after_runs() -> None:
    seconds = 0.0
    while _has_run.wait():
        time.sleep(max(_LEAST_PAUSE, seconds / _MOST_SHARE))
        _has_run.clear()
        started = time.thread_time()
        gc.collect()
        seconds = time.thread_time() - started
