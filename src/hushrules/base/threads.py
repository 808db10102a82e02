"""Keeping NumPy's linear algebra to one thread."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """Small products gain nothing from threads, which stall badly on a busy machine."""
    return _controller().limit(limits=1, user_api="blas")
