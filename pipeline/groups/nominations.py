"""Names that may be one, by their spelling or their meaning. Someone else must decide."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from pipeline.groups.geometry import Vectors, slices
from pipeline.groups.spelling import spelling_of
from pipeline.store.groups.values import Value

SHORTLIST = 5
_ALIKE_IN_SPELLING = 0.75
_ALIKE_IN_MEANING = 0.8
_SHORT_FORM = 0.9
_MOST_PAIRS = 500_000_000


def nominate(names: Sequence[Value], start: int, vectors: Vectors) -> dict[Value, list[Value]]:
    """For each name from `start` on, earlier ones of its type that it may be, the likeliest first.

    Where there are too many pairs to compare, the later names are passed over as candidates.
    """
    of_type: dict[str, list[Value]] = defaultdict(list)
    for name in names:
        of_type[name.type].append(name)
    asked, found = set(names[start:]), {}
    for listed in of_type.values():
        scores = _scores(listed, len(listed) - len(asked.intersection(listed)), vectors)
        for at, earlier in scores.items():
            best = sorted(earlier, key=earlier.__getitem__, reverse=True)[:SHORTLIST]
            found[listed[at]] = [listed[other] for other in best]
    return found


def _scores(names: list[Value], start: int, vectors: Vectors) -> dict[int, dict[int, float]]:
    scores: dict[int, dict[int, float]] = defaultdict(dict)
    if start == len(names):
        return scores
    spellings = [spelling_of(name.text, name.type) for name in names]
    keys = [spelling.key for spelling in spellings]
    reach = _MOST_PAIRS // (len(names) - start)
    candidates = vectors.of(names[:reach])
    least_meaning = vectors.scaled(_ALIKE_IN_MEANING)
    for part in slices(start, len(names), len(candidates)):
        end = min(part.stop, reach)
        spelled = process.cdist(
            keys[part], keys[:end], scorer=fuzz.ratio, score_cutoff=100 * _ALIKE_IN_SPELLING
        )
        meant = vectors.of(names[part]) @ candidates[:end].T
        alike = np.tril(np.maximum(spelled / 100, meant * (meant >= least_meaning)), part.start - 1)
        for at, row in enumerate(alike, part.start):
            near = np.flatnonzero(row)
            scores[at] = {int(i): float(row[i]) for i in near[np.argsort(-row[near])[:SHORTLIST]]}

    places = {spelling.words: at for at, spelling in reversed(list(enumerate(spellings)))}
    for at, spelling in enumerate(spellings):
        words = spelling.words
        parts = [part for cut in range(1, len(words)) for part in (words[:cut], words[cut:])]
        for short in filter(places.__contains__, [*parts, *zip(sorted(spelling.acronyms))]):
            earlier, later = sorted((at, places[short]))
            if later >= start:
                scores[later][earlier] = max(_SHORT_FORM, scores[later].get(earlier, 0))
    return {at: earlier for at, earlier in scores.items() if earlier}
