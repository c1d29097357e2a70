"""Plants slips in checked steps, and counts what the checker does with them."""

import random
from collections import Counter
from dataclasses import replace

from reference import is_same_line

from gaussderiv.checker import edits, judge
from gaussderiv.kernel import POINTS


def corrupt(derivations, most=None):
    """Counts by (kind of slip, outcome), and the slips that changed the value yet passed.

    With `most`, a step gets a seeded sample of that many slips of each kind.
    """
    counts, missed, rng = Counter(), [], random.Random(0)
    for step in (step for derivation in derivations for step in derivation.steps):
        line = step.claim.right
        slips = [("sign", -line), ("factor", 2 * line), *((e.kind, e.result) for e in edits(line))]
        rng.shuffle(slips)
        tried = Counter()
        for kind, slip in slips:
            if tried[kind] == most:
                continue
            tried[kind] += 1
            outcome = judge(replace(step.claim, right=slip), POINTS).status
            if outcome == "holds":
                outcome = "unchanged" if is_same_line(step.claim, slip) else "missed"
                missed += [(line, slip)] * (outcome == "missed")
            counts[kind, outcome] += 1
    return counts, missed
