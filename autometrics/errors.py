"""The one error that users are meant to read."""


class InputError(Exception):
    """Bad input. The message names the file, the line and the cure, and is shown with no traceback."""
