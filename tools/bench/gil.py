"""Measures how much of the core's time holds the GIL, which limits what more cores can gain."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest import mock


def share_held(work: Callable[[], object]) -> float:
    """Return the share of some work, on one thread, that is not spent in kernels that release the GIL.

    The kernels must be compiled already, since they are replaced by timers meanwhile.
    """
    released = 0.0

    def timed(kernel: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            nonlocal released
            start = time.perf_counter()
            result = kernel(*arguments)
            released += time.perf_counter() - start
            return result

        return call

    with ExitStack() as patches:
        for module in [module for name, module in sys.modules.items() if "karst" in name.split(".")]:
            for name, value in vars(module).items():
                if getattr(value, "targetoptions", {}).get("nogil"):
                    patches.enter_context(mock.patch.object(module, name, timed(value)))
        start = time.perf_counter()
        work()
        return 1 - released / (time.perf_counter() - start)
