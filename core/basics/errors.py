"""Karst's exceptions. `KarstError` is the only one that users see."""


class KarstError(Exception):
    """A request that Karst refuses. The message names the cause."""


class Cancelled(Exception):  # noqa: N818
    """Raised when a signal stops the command line. The argument is the signal's number."""
