"""A release of `@ag-ui/client`, as a user names it."""

import re
from functools import cache

from agui_check.base.errors import OptionError
from agui_check.base.untrusted import quote

Release = tuple[int, int, int]

OLDEST: Release = 0, 0, 40
LAST_UNVERSIONED: Release = 0, 0, 59  # later ones send protocolVersion in each request
FIRST_VERSIONED: Release = 1, 0, 0
FIRST_CURRENT: Release = 1, 0, 1  # from here on, all abort on the same


def spell(release: Release) -> str:
    return ".".join(map(str, release))


@cache
def release_named(version: str) -> Release:
    """Also as package.json has it, where all that the range allows behave alike."""
    match = re.fullmatch(r"([=^~]?)v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version.strip(), re.ASCII)
    if not match:
        raise OptionError(
            f"client {quote(version)} is not a release of @ag-ui/client, such as 0.0.59"
        )
    release = int(match[2]), int(match[3]), int(match[4])
    if release < OLDEST or LAST_UNVERSIONED < release < FIRST_VERSIONED:
        raise OptionError(
            f"client {quote(version)} is unknown; name {spell(OLDEST)} to "
            f"{spell(LAST_UNVERSIONED)}, or {spell(FIRST_VERSIONED)} or later"
        )
    # npm reads ^0.0.42 as that release alone, and ~0.0.42 as any later 0.0.x too.
    is_range = match[1] == "~" or (match[1] == "^" and release >= FIRST_VERSIONED)
    if is_range and release < FIRST_CURRENT and release != LAST_UNVERSIONED:
        raise OptionError(
            f"client {quote(version)} allows releases that differ; "
            "`npm ls @ag-ui/client` shows the installed one"
        )
    return release
