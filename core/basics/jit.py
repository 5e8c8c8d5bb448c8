"""All compilation policy.

There is no `fastmath`: with it, a loop's vector body and its scalar tail round differently,
so one sample would get two values in two chunks and a seam would open.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core import caching, compiler, registry, serialize
from numba.core.runtime import rtsys

from . import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity as in numpy; checking for it would stop loops from vectorising.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def target() -> str:
    """Stands for this numba and this processor."""
    return kernel_cache.digest(numba.__version__, registry.cpu_target.target_context.codegen().magic_tuple())


class _Cache(caching.NullCache):
    """numba's own fails on a damaged file, mixes up the entries of two processes, and may write anywhere."""

    def __init__(self, function: Callable) -> None:
        self._function = function.__module__, function.__qualname__

    def _name(self, signature: Any) -> str:
        return f"{target()}-{kernel_cache.digest(self._function, signature)}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (data := kernel_cache.read(self._name(signature))) is None:
            return None
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, result: Any) -> None:
        assert not result.library.has_dynamic_globals, f"{self._function} holds an address"
        with suppress(OSError):  # a read-only cache only costs time
            kernel_cache.write(self._name(signature), serialize.dumps(result._reduce()))


def _compiled(function: Callable, **options: bool) -> Any:
    # After an upgrade in place, the process still holds the old machine code under the plain name.
    function.__qualname__ += f"_{kernel_cache.fingerprint()}"
    return numba.njit(**_OPTIONS | options)(function)


def _cached(dispatcher: Any) -> Any:
    dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return cast(Function, _cached(_compiled(function)))


def quick_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL, since it is over sooner than another thread could wake."""
    return cast(Function, _cached(_compiled(function, nogil=False)))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True))


def inline(function: Function) -> Function:
    """A helper that melts into its caller's loop. It counts no references, so it can make no array."""
    return cast(Function, _compiled(function, no_cpython_wrapper=True, forceinline=True, _nrt=False))


@extending.intrinsic
def count_bits(_context: Any, bits: Any) -> Any:
    """The processor's own instruction, for kernels."""
    return bits(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])
