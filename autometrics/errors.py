"""The one error that users are meant to read."""


class InputError(Exception):
    """Bad input. The message names the file, the line and the cure, and is shown with no traceback."""


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
