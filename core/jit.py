"""All compilation policy.

There is no `fastmath`: with it, a loop's vector body and its scalar tail round differently,
so one sample would get two values in two chunks and a seam would open.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from . import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity as in numpy; checking for it would stop loops from vectorising.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba reads its cache folder while decorating, so other add-ons keep their own setting.
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(kernel_cache.directory())
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = theirs


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A small helper that must melt into its caller's loop for that loop to vectorise."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
