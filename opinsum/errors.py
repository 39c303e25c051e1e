"""The error that a user can act on."""


class OpinsumError(ValueError):
    """Bad input, options or model files. The command prints the message as one line, with no traceback."""
