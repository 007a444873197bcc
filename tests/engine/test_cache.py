import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine import Cache


def test_the_least_recently_used_go_first_and_the_limit_holds():
    cache = Cache(100_000)
    for key in range(30):
        cache.put(key, np.zeros(1000))
        cache.get(0)
    assert 90_000 < cache.size <= 100_000
    assert [cache.get(key) is not None for key in (0, 1, 29)] == [True, False, True]


def test_a_huge_result_pushes_nothing_out():
    cache = Cache(100_000)
    cache.put("small", 1)
    assert len(cache.compute("huge", lambda: np.zeros(12_000))) == 12_000
    assert cache.get("huge") is None and cache.get("small") == 1


def test_interim_and_final_results_do_not_crowd_each_other_out():
    cache = Cache(100_000)
    cache.put("figure", 1)
    for key in range(30):
        cache.put(key, np.zeros(1000), interim=True)
    assert cache.get("figure") == 1
    for key in range(100, 2000):
        cache.put(key, np.zeros(10))
    assert cache.get(29) is not None and cache.get("figure") is None and cache.size <= 100_000


def test_threads_that_want_one_result_compute_it_once():
    cache, calls = Cache(10_000), []

    def work():
        calls.append(time.sleep(0.05))
        return "done"

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cache.compute("key", work), range(8))) == {"done"}
    assert len(calls) == 1


def test_a_failure_is_not_kept():
    cache = Cache(10_000)
    with pytest.raises(ZeroDivisionError):
        cache.compute("key", lambda: 1 / 0)
    assert cache.compute("key", lambda: 2) == 2


def test_a_thread_that_waits_for_a_result_sees_the_first_ones_progress():
    cache, seen, halfway, noticed = Cache(10_000), [], threading.Event(), threading.Event()

    def work(progress):
        progress(0.5)
        halfway.set()
        noticed.wait(10)
        return "done"

    first = threading.Thread(target=cache.run, args=("key", work, lambda share: None))
    first.start()
    halfway.wait(10)
    result = cache.run("key", lambda _: "done again", lambda share: (seen.append(share), noticed.set()))
    first.join()
    assert (result, seen[0]) == ("done", 0.5)
