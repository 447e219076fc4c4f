"""How often `top` marks a group as rising: `python -m benchmarks.rising`."""

import random
from collections import Counter

from pipeline.groups.trends import rising

THEMES, DOCUMENTS, VARIATION = 40, 500, 0.2


def a_day(share, chance):
    """Theme 0 has `share`, the others divide the rest, and each varies by chance."""
    usual = [share] + [(1 - share) / (THEMES - 1)] * (THEMES - 1)
    today = [each * chance.lognormvariate(0, VARIATION) for each in usual]
    return Counter(chance.choices(range(THEMES), today, k=DOCUMENTS))


def rates(past_days, trials, seed=0):
    """The share of ordinary days with any alarm, and of rises from 2% to 6% that are caught."""
    chance, alarms, caught = random.Random(seed), 0, 0
    past = [a_day(0.02, chance) for _ in range(past_days)]

    def marked(today):
        counts = {theme: [day[theme] for day in (today, *past)] for theme in range(THEMES)}
        return rising(counts, [DOCUMENTS] * (past_days + 1))

    for _ in range(trials):
        ordinary = a_day(0.02, chance)
        alarms += bool(marked(ordinary))
        caught += 0 in marked(a_day(0.06, chance))
        past = [ordinary, *past[:-1]]
    return alarms / trials, caught / trials


if __name__ == "__main__":
    for past_days in (1, 7, 14, 28):
        false_alarms, caught = rates(past_days, 3000)
        print(f"{past_days:>2} past days: false alarms {false_alarms:.1%}, caught {caught:.1%}")
