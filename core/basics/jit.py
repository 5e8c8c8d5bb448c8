"""The decorators that compile functions with numba, and all of their options.

There is no `fastmath`: with it, a loop's vector body and its scalar tail round differently,
so one sample would get two values in two chunks and a seam would open.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending
from numba.core import caching, compiler, registry, serialize
from numba.core.runtime import rtsys
from numba.core.types import unliteral
from numba.cpython.unsafe import numbers

from . import kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives infinity as in numpy; checking for it would stop loops from vectorising.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def target() -> str:
    """Return a short name for this version of numba and this processor, which machine code depends on."""
    return kernel_cache.digest(numba.__version__, registry.cpu_target.target_context.codegen().magic_tuple())


class _Cache(caching.NullCache):
    """Stores one kernel's machine code in `kernel_cache`, with an entry for each signature.

    numba's own cache fails on a damaged file, mixes up the entries of two processes, and may write anywhere.
    """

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


def _make_dispatcher(function: Callable, **options: bool) -> Any:
    """Return numba's wrapper for a function, which compiles it on its first call."""
    # After an upgrade in place, the process still holds the old machine code under the plain name.
    function.__qualname__ += f"_{kernel_cache.fingerprint()}"
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    # numba would compile it again for each whole number that a caller writes out.
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: template_for(tuple(map(unliteral, types)), named)
    return dispatcher


def _attach_cache(dispatcher: Any) -> Any:
    """Replace a dispatcher's cache with ours, and return the dispatcher."""
    dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return cast(Function, _attach_cache(_make_dispatcher(function)))


def quick_kernel(function: Function) -> Function:
    """Compile a kernel that keeps the GIL, since it is over sooner than another thread could wake."""
    return cast(Function, _attach_cache(_make_dispatcher(function, nogil=False)))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _make_dispatcher(function, no_cpython_wrapper=True))


def inline(function: Function) -> Function:
    """Compile a helper that is inlined into its caller. It counts no references, so it can make no array."""
    return cast(Function, _make_dispatcher(function, no_cpython_wrapper=True, forceinline=True, _nrt=False))


def in_groups(arrays: list[np.ndarray], rows: list, size: int) -> Iterator[tuple[tuple, np.ndarray]]:
    """Yield tuples of `size` arrays for a kernel, each with the rows of whole numbers that belong to them.

    Each row has the same number of arrays. The last tuple is filled up, or it would be compiled anew.
    """
    for start in range(0, len(arrays), size):
        group = arrays[start : start + size]
        own_rows = rows[start * len(rows) // len(arrays) : (start + size) * len(rows) // len(arrays)]
        yield (*group, *group[:1] * (size - len(group))), np.array(own_rows, np.int64)


@extending.intrinsic
def count_bits(_context: Any, bits: Any) -> Any:
    """Return the number of set bits in an integer, by the processor's own instruction. For kernels only."""
    signature = bits(bits)  # `bits` is a numba type here, and the result has the same one
    return signature, lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


# In a kernel: how many of a whole number's lowest bits are 0.
trailing_zeros = numbers.trailing_zeros
