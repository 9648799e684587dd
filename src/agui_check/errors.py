"""What is raised when there is no verdict to give."""


class CheckError(Exception):
    """The target could not be checked. The message is one line that names the cause."""


class OptionError(CheckError, ValueError):
    """An option has a value that means nothing."""


class LimitError(CheckError):
    """The input is past one of the limits in docs/limits.md."""
