"""Joining names by the rules that are certain. No rule ever joins two existing groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
from rapidfuzz import fuzz, process

from pipeline.groups.geometry import Vectors, slices
from pipeline.groups.spelling import is_short_form, spelling_of
from pipeline.groups.values import Changes, Key, PlacedBy, State, Value

_MOST_ALONE_FOR_ONE_BESIDE = 3

SHORTLIST = 5
_ALIKE_IN_SPELLING = 0.75
_ALIKE_IN_MEANING = 0.8
_SHORT_FORM = 0.9
_MOST_PAIRS = 500_000_000


@dataclass(eq=False)
class Entity:
    """Waiting values that are certainly one, and the existing group that they are, if any."""

    group: int | None = None
    waiting: list[Value] = field(default_factory=list)
    keys: set[Key] = field(default_factory=set)

    @property
    def documents(self) -> int:
        return sum(value.documents for value in self.waiting)

    @property
    def fullest(self) -> Value:
        """The value to name it by: the most mentioned spelling of its longest form."""
        return max(
            self.waiting, key=lambda v: (len(spelling_of(v.text, v.type).words), v.documents)
        )

    def place(self, changes: Changes, group: int | None, by: PlacedBy) -> None:
        """Put the entity's values in a group. With none given, they form a new one."""
        namesake = None if group else self.fullest
        target = changes.create_group(namesake.text) if namesake else group
        for value in self.waiting:
            changes.place(value, target, by, float(value is namesake))


def longer_forms(records: Iterable[set[Key]]) -> dict[Key, Counter[Key]]:
    """Find, for each key, the longer ones that it stands for in some record, and in how many."""
    longer = defaultdict[Key, Counter[Key]](Counter)
    for names in records:
        for short, long in _pairs_in(names):
            longer[short][long] += 1
    return longer


def entities(
    state: State, longer_forms: Mapping[Key, Counter[Key]], aliases: Iterable[tuple[Key, str]]
) -> list[Entity]:
    """Every waiting value in its entity, the most mentioned first."""
    by_key, taken = _by_spelling(state)
    documents: Counter[Key] = Counter()
    companies = set()
    for value in state.values.values():
        documents[key := key_of(value.text, value.type)] += value.documents
        if spelling_of(value.text, value.type).has_legal_suffix:
            companies.add(key)

    stands_for: dict[Key, set[Key]] = defaultdict(set)
    shortened = set()
    for short, longer in longer_forms.items():
        # Siemens beside Siemens Energy AG must not bring Siemens AG in.
        if short in companies and any(long[0].startswith(short[0]) for long in longer):
            continue
        # What mostly stands alone is a name in its own right, as Japan is beside Japan Air Lines.
        is_person = spelling_of(*short).sort == "person"
        if is_person or documents[short] <= (1 + _MOST_ALONE_FOR_ONE_BESIDE) * longer.total():
            stands_for[short].update(longer)
            shortened.add(short)
    for (text, type), alias in aliases:
        if (short := key_of(alias, type)) != key_of(text, type):
            stands_for[short].add(key_of(text, type))
            if is_short_form(spelling_of(alias, type), spelling_of(text, type)):
                shortened.add(short)

    # The longer go first, so that a short form which stands for both finds them joined.
    for short in sorted(stands_for, key=lambda key: (-len(key[0]), key)):
        meant = {by_key[long] for long in stands_for[short] if long in by_key}
        own = by_key.get(short)
        if own and len(meant := meant - {own}) == 1 and not stands_for[short] & own.keys:
            # A Smith that has been joined to John Smith must not bring Mary Smith in.
            is_taken = short in shortened and own.group is not None and len(own.keys) > 1
            if not is_taken:
                _join(own, meant.pop(), by_key)
    found = [entity for entity in dict.fromkeys([*by_key.values(), *taken]) if entity.waiting]
    return sorted(found, key=lambda entity: -entity.documents)


def key_of(text: str, type: str) -> Key:
    return spelling_of(text, type).key, type


def _pairs_in(names: set[Key]) -> set[tuple[Key, Key]]:
    spelled = [(spelling_of(text, type), type) for text, type in names]
    # Beside Avco Corp, Avco is that company and not Avco Financial Services.
    complete = {(each.key, type) for each, type in spelled if each.has_legal_suffix}
    return {
        ((short.key, type), (long.key, type))
        for (short, type), (long, long_type) in permutations(spelled, 2)
        if type == long_type and (short.key, type) not in complete and is_short_form(short, long)
    }


def _by_spelling(state: State) -> tuple[dict[Key, Entity], list[Entity]]:
    """The entity of each key, and that of each existing group."""
    of_group = {id: Entity(id) for id in state.names}
    by_key: dict[Key, Entity] = {}
    by_folded: dict[Key, Entity] = {}
    # Where a person has parted two spellings of one key, a new one follows the closer.
    for value in sorted(state.values.values(), key=lambda value: value.placed_by == "person"):
        if value.group is not None:
            spelling, entity = spelling_of(value.text, value.type), of_group[value.group]
            by_key[spelling.key, value.type] = by_folded[spelling.folded, value.type] = entity
            entity.keys.add((spelling.key, value.type))
    for value in state.waiting():
        spelling = spelling_of(value.text, value.type)
        key = (spelling.key, value.type)
        entity = by_folded.get((spelling.folded, value.type)) or by_key.setdefault(key, Entity())
        entity.waiting.append(value)
        entity.keys.add(key)
    return by_key, list(of_group.values())


def _join(one: Entity, other: Entity, by_key: dict[Key, Entity]) -> None:
    kept, joining = (other, one) if one.group is None else (one, other)
    if joining.group is None:
        kept.waiting += joining.waiting
        kept.keys |= joining.keys
        by_key.update(dict.fromkeys(joining.keys, kept))


def candidates_for(
    names: Sequence[Value], start: int, vectors: Vectors
) -> dict[Value, list[Value]]:
    """Find the names that may be the same entity.

    For each name from `start` on, earlier ones of its type that it may be, the likeliest first.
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
