"""Gives Karst as many threads as Blender was started with. Loads no numba."""

import sys
from itertools import pairwise, takewhile

from ...core.basics import workers


def follow_command_line() -> None:
    """Honour Blender's `-t`, with which several Blenders share a machine. 0 means all cores."""
    # A scene's `render.threads` shows that option too, but it may also be a limit for renders alone.
    blenders_own = takewhile(lambda argument: argument != "--", sys.argv)
    for option, value in pairwise(blenders_own):
        if option in {"-t", "--threads"} and value.isdecimal():
            workers.use_threads(int(value) or workers.CORES)
