"""The one exception that users see."""


class KarstError(Exception):
    """A request that Karst refuses. The message names the cause."""
