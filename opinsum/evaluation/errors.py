"""The error that costs an evaluation one metric, and no more."""

from opinsum.errors import OpinsumError


class MissingResourceError(OpinsumError):
    """A metric's optional package or data is not installed. The message says how to get it."""
