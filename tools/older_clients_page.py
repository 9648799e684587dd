"""docs/older-clients.md, around the table of what aborts which releases."""

from agui_check.rules.older_clients import ABORTS

_PAGE = """\
<!-- Generated from src/agui_check/rules/older_clients.py by `make docs`. -->

# Older clients

Applications pin `@ag-ui/client`, often through CopilotKit, and older releases abort on much that is
legal. Name the release that `npm ls @ag-ui/client` shows, and whatever aborts it is an error
([AGUI023](rules/AGUI023.md)), once for each feature and stream:

```sh
agui-check run.sse --client 0.0.59
```

`probe` and `proxy` take it too. In the library and the middleware it is `client="0.0.59"`, and in
pyproject.toml `client = "0.0.59"`. Releases from 0.0.40 on are known. `^0.0.59` is accepted, since
npm reads it as one release; a range whose releases differ, such as `~0.0.42`, is refused.

- Faults that abort the current client stay errors.
- Advice that would harm the release is left out or reworded: naming `pendingToolCallIds`, moving
  from `THINKING_*` events or `binary` parts, announcing subagents, and pausing with an interrupt.
- For a 0.0.x release, agui-check's own requests declare no `protocolVersion` either.

## Without `--client`

A request that declares no `protocolVersion` is taken to come from 0.0.59. What aborts that release
is then a warning, and AGUI212 is left out. The probe's own requests never count. `--client 1.0.5`
turns the guess off.

## What aborts which releases

| In the stream | Releases | Way out |
|---|---|---|
{rows}

The rows on an echoed input, an outcome or a null do not hold for protobuf.

`make releases` installs every release from 0.0.40 to 1.0.5 and runs each row's example through all
of them. It then runs the rules' examples and 1,000 seeds each of legal and damaged conversations,
and fails unless `--client` fails exactly the releases that abort, on every stream that otherwise
passes. `FOLDERS=...` adds your own recordings.
"""


def page() -> str:
    rows = (f"| {row.what} | {row.releases} | {row.way_out} |" for row in ABORTS)
    return _PAGE.format(rows="\n".join(rows).replace("_*", r"_\*"))
