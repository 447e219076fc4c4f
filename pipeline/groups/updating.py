"""Bringing one field's groups up to date. Each step is a transaction, so any may be the last."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, count

from anyio import to_thread

from pipeline.groups import groupings, names, questions, themes, values
from pipeline.groups.calls import Calls
from pipeline.groups.classifier import Fit
from pipeline.groups.groupings import Asked
from pipeline.groups.names import nominate
from pipeline.groups.questions import Question, Samples
from pipeline.groups.settings import Settings
from pipeline.groups.values import Changes, Key, Name, State, Value
from pipeline.store.engine.dialect import Tx


class Update:
    """Places one field's waiting values. Raises `Revoked` if the lease on its groups is lost."""

    def __init__(self, calls: Calls, state: State, settings: Settings) -> None:
        self._calls, self._state, self._settings = calls, state, settings
        self._database, self._job = calls.database, state.field.job

    async def write(self, changes: Changes) -> dict[int, int]:
        if changes == Changes():
            return {}
        new_ids = await self._database.write(values.write, self._state, changes)
        self._state.take(changes, new_ids)
        return new_ids

    async def place_waiting(self, *, has_new_count: bool) -> None:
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
        nominees = await self._nominate([each[0] for each in members], 0)
        return {
            value.group or 0: [each.group or 0 for each in found]
            for value, found in nominees.items()
        }

    async def _place_in_themes(self, wanted: int) -> None:
        state, settings = self._state, self._settings
        while waiting := state.waiting():
            needed = [*waiting, *chain(*themes.examples(state).values())]
            vectors = await self._calls.vectors(state, settings, needed)
            plan = partial(themes.plan, state, vectors, wanted, can_ask=bool(settings.models))
            changes, doubts = await to_thread.run_sync(plan, abandon_on_cancel=True)
            new_ids, wanted = await self.write(changes), 0
            if not (doubts and await self._ask_about_doubts(doubts, new_ids)):
                return

    async def _ask_about_doubts(self, doubts: dict[Value, Fit], new_ids: dict[int, int]) -> bool:
        """Ask the model about doubtful values, and return whether it placed or rejected any."""
        members, by_id = self._state.members(), self._by_id()

        def word(tx: Tx, ids: Sequence[int]) -> list[Question]:
            shown = {
                by_id[id]: [
                    questions.to_show(members[new_ids.get(group, group)])
                    for group in doubts[by_id[id]].shortlist
                ]
                for id in ids
            }
            samples = Samples(tx, self._job, chain(shown, *chain(*shown.values())))
            return [questions.which_theme(*each, samples) for each in shown.items()]

        job, changes = questions.matching(self._job), Changes()
        answers = await self._calls.ask(
            self._state, self._settings, job, [v.id for v in doubts], word
        )
        for id, answer in answers.items():
            fit, chosen = doubts[by_id[id]], _chosen(answer, by_id)
            if answer.record is None and fit.group:
                changes.place(by_id[id], new_ids.get(fit.group, fit.group), "encoder")
            else:
                changes.place(by_id[id], chosen.group if chosen else None, "model")
        await self.write(changes)
        self._calls.raise_if_stopped()
        return bool(answers)

    async def _name_themes(self) -> None:
        state = self._state
        unnamed = [id for id, name in state.names.items() if name.by == "value"]
        if not (unnamed and self._settings.models):
            return
        members = state.members()

        def word(tx: Tx, ids: Sequence[int]) -> list[Question]:
            shown = {id: questions.to_name_by(members[id]) for id in ids}
            samples = Samples(tx, self._job, chain(*shown.values()))
            return [questions.what_name(*each, samples) for each in shown.items()]

        answers = await self._calls.ask(
            state, self._settings, questions.naming(self._job), unnamed, word
        )
        changes = Changes()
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

        def gather(tx: Tx) -> tuple[names.ShortForms, set[tuple[Key, str]]]:
            together = values.together(tx, state.field, state.seen)
            return names.ShortForms(together), values.aliases(tx, state.field)

        entities = await to_thread.run_sync(
            names.entities, state, *await self._database.read(gather)
        )
        new = {entity.fullest: entity for entity in entities if entity.group is None}
        nominees: dict[Value, list[Value]] = {}
        if new and self._settings.models:
            placed = sorted(chain(*state.members().values()), key=lambda value: -value.documents)
            nominees = await self._nominate([*placed, *new], len(placed))
            nominees = await self._database.read(_without_hidden, self._job, nominees)
        changes = Changes()
        for entity in entities:
            if entity.group or entity.fullest not in nominees:
                entity.place(changes, entity.group, "rule")
        await self.write(changes)
        if nominees:
            await self._decide_names(
                {value: new[value] for value in new if value in nominees}, nominees
            )

    async def _decide_names(
        self, doubts: dict[Value, names.Entity], nominees: dict[Value, list[Value]]
    ) -> None:
        """Ask the model which names are the same entity.

        A nominee has a group or comes earlier in `doubts`, so only new values move.
        """
        by_id = self._by_id()

        def word(tx: Tx, ids: Sequence[int]) -> list[Question]:
            shown = {by_id[id]: nominees[by_id[id]] for id in ids}
            samples = Samples(tx, self._job, chain(shown, *shown.values()), with_mentions=True)
            return [questions.which_entity(*each, samples) for each in shown.items()]

        job, changes = questions.matching(self._job), Changes()
        answers = await self._calls.ask(
            self._state, self._settings, job, [v.id for v in doubts], word
        )
        for value, entity in doubts.items():
            if value.id in answers:
                chosen = _chosen(answers[value.id], by_id)
                group = changes.group_of(chosen) if chosen else None
                is_early = chosen in doubts and group is None and len(answers) < len(doubts)
                if not is_early:  # Otherwise its nominee's own question is still open.
                    entity.place(changes, group, "model" if group else "rule")
        await self.write(changes)
        self._calls.raise_if_stopped()

    async def _nominate(self, listed: list[Value], start: int) -> dict[Value, list[Value]]:
        if len(listed) < 2:
            return {}
        vectors = await self._calls.vectors(self._state, self._settings, listed)
        return await to_thread.run_sync(nominate, listed, start, vectors, abandon_on_cancel=True)

    def _by_id(self) -> dict[int, Value]:
        return {value.id: value for value in self._state.values.values()}


def _chosen(answer: Asked, by_id: dict[int, Value]) -> Value | None:
    options = dict(enumerate(answer.links["options"], 1))
    return by_id.get(options.get(answer.record and answer.record["option"], 0))


def _without_hidden(
    tx: Tx, job: str, nominees: dict[Value, list[Value]]
) -> dict[Value, list[Value]]:
    """Leave out names that the mask hides. To a model, one masked name looks like any other."""
    samples = Samples(tx, job, chain(nominees, *nominees.values()))
    shown = {
        value: [each for each in found if not samples.is_hidden(each)]
        for value, found in nominees.items()
        if not samples.is_hidden(value)
    }
    return {value: found for value, found in shown.items() if found}
