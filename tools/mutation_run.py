"""Look for a stream that the official client aborts on and we pass: mutation_run.py FIRST COUNT"""

import sys
from collections import Counter

from support.mutations import mutant
from support.streams import sse
from support.witness import Witness

from agui_check import check


def main() -> int:
    first, count = map(int, sys.argv[1:])
    outcomes: Counter[str] = Counter()
    with Witness() as witness:
        for seed in range(first, first + count):
            body = sse(*mutant(seed))
            error, report = witness.replay(body).error, check(body)
            outcome = (
                f"client {'aborts' if error else 'completes'}, we {'pass' if report.ok else 'fail'}"
            )
            outcomes[outcome] += 1
            if error and report.ok:
                print(f"seed {seed}: {' '.join(error.split())[:200]}")
            if not error and "AGUI020" in report.counts:
                outcomes["AGUI020 although the client completes"] += 1
    print(dict(outcomes))
    return int("client aborts, we pass" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
