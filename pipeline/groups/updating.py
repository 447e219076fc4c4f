"""Bringing one field's groups up to date. Each step is a transaction, so any may be the last."""

from collections.abc import Iterable
from functools import partial
from itertools import chain, count

from anyio import to_thread

from pipeline.groups import groupings, names, questions, themes, values
from pipeline.groups.calls import Calls
from pipeline.groups.classifier import Fit
from pipeline.groups.questions import Question, Samples
from pipeline.groups.values import Changes, Name, State, Value
from pipeline.store.engine.dialect import Tx


class Update:
    """Places one field's waiting values. Raises `Revoked` if the lease on its groups is lost."""

    def __init__(self, calls: Calls, state: State) -> None:
        self._calls, self._state, self._settings = calls, state, calls.settings
        self._database, self._job = calls.database, state.field.job

    async def write(self, changes: Changes) -> dict[int, int]:
        if changes == Changes():
            return {}
        new_ids = await self._database.write(values.write, self._state, changes)
        self._state.take(changes, new_ids)
        return new_ids

    async def place_waiting(self, *, has_new_count: bool = False) -> None:
        state, wanted = self._state, self._settings.count
        if self._settings.kind == "names":
            await self._join_names()
        else:
            # A count applies once, or it would undo a person's merges.
            lacking = (
                wanted - len(state.names) if wanted and (has_new_count or not state.names) else 0
            )
            await self._place_in_themes(max(0, lacking))
            await self._name_themes()
        await self._database.write(groupings.mark_seen, state.field, state.run_id, state.seq)

    async def similar_groups(self) -> dict[int, list[int]]:
        """Find, for each entity, the more mentioned ones that it may be."""
        members = sorted(
            self._state.members().values(), key=lambda each: -sum(v.documents for v in each)
        )
        candidates = await self._candidates([each[0] for each in members], 0)
        return {
            value.group or 0: [each.group or 0 for each in found]
            for value, found in candidates.items()
        }

    async def _place_in_themes(self, wanted: int) -> None:
        state, settings = self._state, self._settings
        while waiting := state.waiting():
            needed = [*waiting, *chain(*themes.examples(state).values())]
            vectors = await self._calls.vectors(state, needed)
            plan = partial(themes.plan, state, vectors, wanted, can_ask=bool(settings.models))
            changes, doubts = await to_thread.run_sync(plan, abandon_on_cancel=True)
            new_ids, wanted = await self.write(changes), 0
            if not (doubts and await self._ask_about_doubts(doubts, new_ids)):
                return

    async def _ask_about_doubts(self, doubts: dict[Value, Fit], new_ids: dict[int, int]) -> bool:
        """Ask the model about doubtful values, and return whether it placed or rejected any."""
        members, changes = self._state.members(), Changes()
        answers = await self._match(
            questions.which_theme(value, [members[new_ids.get(id, id)] for id in fit.shortlist])
            for value, fit in doubts.items()
        )
        for value, (has_failed, chosen) in answers.items():
            if has_failed and (group := doubts[value].group):
                changes.place(value, new_ids.get(group, group), "encoder")
            else:
                changes.place(value, chosen.group if chosen else None, "model")
        await self.write(changes)
        self._calls.raise_if_stopped()
        return bool(answers)

    async def _name_themes(self) -> None:
        state = self._state
        unnamed = [id for id, name in state.names.items() if name.by == "value"]
        if not (unnamed and self._settings.models):
            return
        members, changes = state.members(), Changes()
        asked = (questions.what_name(id, members[id]) for id in unnamed)
        answers = await self._calls.ask(state, questions.naming(self._job), asked)
        taken = {name.text for name in state.names.values() if name.by != "value"}
        for id, answer in sorted(answers.items()):
            if name := questions.name_in(answer.record["name"]) if answer.record else "":
                # A sheet tells groups apart by their names.
                numbered = chain([name], (f"{name} {number}" for number in count(2)))
                taken.add(free := next(each for each in numbered if each not in taken))
                changes.names[id] = Name(free, "model")
        await self.write(changes)
        self._calls.raise_if_stopped()

    async def _join_names(self) -> None:
        state = self._state
        if not state.waiting():
            return
        longer = await self._database.read(
            lambda tx: names.longer_forms(values.together(tx, state.field, state.seen))
        )
        aliases = await self._database.read(values.aliases, state.field)
        entities = await to_thread.run_sync(names.entities, state, longer, aliases)
        new = {entity.fullest: entity for entity in entities if entity.group is None}
        candidates: dict[Value, list[Value]] = {}
        if new and self._settings.models:
            placed = sorted(chain(*state.members().values()), key=lambda value: -value.documents)
            candidates = await self._candidates([*placed, *new], len(placed))
            candidates = await self._database.read(_without_hidden, self._job, candidates)
        changes = Changes()
        for entity in entities:
            if entity.group or entity.fullest not in candidates:
                entity.place(changes, entity.group, "rule")
        await self.write(changes)
        if candidates:
            await self._decide_names(
                {value: new[value] for value in new if value in candidates}, candidates
            )

    async def _decide_names(
        self, doubts: dict[Value, names.Entity], candidates: dict[Value, list[Value]]
    ) -> None:
        """Ask the model which names are the same entity.

        A candidate has a group or comes earlier in `doubts`, so only new values move.
        """
        answers = await self._match(questions.which_entity(v, candidates[v]) for v in doubts)
        changes = Changes()
        for value, entity in doubts.items():
            if value in answers:
                _, chosen = answers[value]
                group = changes.group_of(chosen) if chosen else None
                is_early = chosen in doubts and group is None and len(answers) < len(doubts)
                if not is_early:  # Otherwise its candidate's own question is still open.
                    entity.place(changes, group, "model" if group else "rule")
        await self.write(changes)
        self._calls.raise_if_stopped()

    async def _candidates(self, listed: list[Value], start: int) -> dict[Value, list[Value]]:
        if len(listed) < 2:
            return {}
        vectors = await self._calls.vectors(self._state, listed)
        return await to_thread.run_sync(
            names.candidates_for, listed, start, vectors, abandon_on_cancel=True
        )

    async def _match(self, asked: Iterable[Question]) -> dict[Value, tuple[bool, Value | None]]:
        """Return, for each finished question's value, whether the model failed, and its choice."""
        answers = await self._calls.ask(self._state, questions.matching(self._job), asked)
        by_id, found = {value.id: value for value in self._state.values.values()}, {}
        for id, (links, record, _) in answers.items():
            options = dict(enumerate(links["options"], 1))
            chosen = by_id.get(options.get(record and record["option"], 0))
            found[by_id[id]] = record is None, chosen
        return found


def _without_hidden(
    tx: Tx, job: str, candidates: dict[Value, list[Value]]
) -> dict[Value, list[Value]]:
    """Leave out names that the mask hides. To a model, one masked name looks like any other."""
    samples = Samples(tx, job, chain(candidates, *candidates.values()))
    shown = {
        value: [each for each in found if not samples.is_hidden(each)]
        for value, found in candidates.items()
        if not samples.is_hidden(value)
    }
    return {value: found for value, found in shown.items() if found}
