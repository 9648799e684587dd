"""Compare the client model with the official client: agreement_run.py FIRST COUNT"""

import sys
from collections import Counter

from support.agreement import SOURCES, both_hold_generated
from support.witness import Witness


def main() -> int:
    first, count = map(int, sys.argv[1:])
    differences = 0
    with Witness() as witness:
        for source in SOURCES:
            outcomes: Counter[str] = Counter()
            for seed in range(first, first + count):
                held = both_hold_generated(witness, source, seed)
                outcome = (
                    "client aborts" if not held else "same" if held[0] == held[1] else "differ"
                )
                outcomes[outcome] += 1
                if outcome == "differ":
                    print(f"{source} {seed} differs")
            print(source, dict(outcomes), flush=True)
            differences += outcomes["differ"]
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
