"""Making stream content safe to show: short and inert."""


def clip(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[:length] + "…"


def quote(value: object, length: int = 60) -> str:
    return repr(clip(str(value), length))


def printable(text: str) -> str:
    """One line with no control, bidirectional or unencodable characters."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    # GitHub's runner obeys this older command syntax anywhere in a line of output.
    return text.replace("##[", "#\\x23[")
