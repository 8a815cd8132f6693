"""Keeping BLAS to one thread, and using further cores for whole tasks instead.

BLAS's threads wait for each other by spinning, thousands of times in one factorisation. Beside any other busy
process that is ten times slower than a single thread, at every size. Independent tasks never wait.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

# BLAS's setting belongs to the whole process, so the first caller to enter sets it, and the last restores it.
_turn, _limit = threading.Lock(), ExitStack()
_callers, _cores = 0, 1


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (SciPy brings a BLAS of its own, which is found only once it is loaded)

    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each matrix of a few
    # hundred rows comes fresh from the system, which makes a chain of hyperparameters a third slower.
    np.empty(30_000_000, np.uint8)
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also serves as a decorator. It may be nested, and entered from several threads."""
    global _callers, _cores
    with _turn:
        if not _callers:
            _cores = min((library["num_threads"] for library in _blas().info()), default=1)
            _limit.enter_context(_blas().limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _turn:
            _callers -= 1
            if not _callers:
                _limit.close()


@contextmanager
def side_by_side(most: int) -> Iterator[ThreadPoolExecutor]:
    """Yields a pool of as many threads as BLAS was allowed, so OMP_NUM_THREADS and joblib's limits hold."""
    with one_blas_thread():
        pool = ThreadPoolExecutor(max(min(_cores, most), 1))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def in_turn(work: Callable[[Task], Result], tasks: Sequence[Task], most: int = 8) -> Iterator[Result]:
    """Yields the results in order. It works side by side, but on no more tasks than it has threads."""
    with side_by_side(most) as pool:
        step = max(min(_cores, most), 1)
        for start in range(0, len(tasks), step):
            yield from pool.map(work, tasks[start : start + step])
