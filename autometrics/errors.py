"""The errors that users are meant to read."""


class InputError(Exception):
    """Bad input. The message names the file, the line and the cure, and is shown with no traceback."""


class ModelError(Exception):
    """A model cannot be used, so its metrics fail for every output. Other metrics go on."""


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
