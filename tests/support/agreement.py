"""Comparing the client model with the official client, whole."""

import json
import re

from agui_check import Checker
from agui_check.client_model.client import ClientModel
from support.conversations import conversation, tangled
from support.mutations import mutant
from support.streams import sse

UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")

# Each makes a request and its events from a seed.
SOURCES = {
    "legal": lambda seed: (None, conversation(seed, versioned=seed % 2)),
    "tangled": tangled,
    "mutant": lambda seed: (None, mutant(seed)),
}


def modelled(body, request=None):
    checker, client = Checker(request), ClientModel(request)
    checker.cursor.listeners.append(client.feed_frames)
    checker.feed_bytes(body)
    checker.finish()
    return client


def both_hold(witness, body, request=None):
    """What we hold and what the official client holds, or None if it aborts."""
    client = modelled(body, request)
    theirs = witness.replay(body, request, results=True).held
    ours = {key: getattr(client, key) for key in ("messages", "state", "interrupts", "outcome")}
    ours["history"] = client.history()
    given = set(UUID.findall(body.decode(errors="replace") + json.dumps(request)))
    return theirs and (_comparable(ours, given), _comparable(theirs, given))


def both_hold_generated(witness, source, seed):
    request, events = SOURCES[source](seed)
    return both_hold(witness, sse(*events), request)


def _comparable(held, given):
    """As text, in which true is not 1. Ids that a client minted are numbered as they appear."""
    minted = {}

    def number(match):
        return match[0] if match[0] in given else minted.setdefault(match[0], f"new{len(minted)}")

    as_doubles = json.loads(json.dumps(held), parse_int=float)
    return UUID.sub(number, json.dumps(as_doubles, sort_keys=True, indent=1))
