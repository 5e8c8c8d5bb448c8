"""The one exception that users see."""


class KarstError(Exception):
    """A request that Karst refuses. The message names the cause."""


class Cancelled(Exception):  # noqa: N818
    """A signal stopped the command line. Its number is the argument."""
