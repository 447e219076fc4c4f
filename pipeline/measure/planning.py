"""The calls that one text would take, by the real plan and prompts."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from random import Random
from typing import NamedTuple, TypeAlias

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Schema, branches, items_of, properties_of, types_of
from pipeline.extraction.attempts import Attempt, History
from pipeline.extraction.carrying import cut_job
from pipeline.extraction.chunking.merging import merge_job
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Prompt
from pipeline.extraction.packing.filling import Capacity, naming_tokens
from pipeline.extraction.packing.wording import pack_prompt
from pipeline.extraction.plan import Part, plan
from pipeline.extraction.prompts import compact, document_message, estimate_tokens, prompt_for
from pipeline.extraction.steps import Choice, Policy

_CHARACTERS_PER_TOKEN = 4

_MOST_DEPTH = 6
# What a model usually writes. A rate is for each token of the text.
_ITEMS, _INNER_ITEMS, _ITEMS_RATE = 1, 0.5, 1 / 60
_STRING_TOKENS, _ITEM_STRING_TOKENS, _PROSE_RATE = 8, 4, 0.02
_OPTIONAL_SHARE = 0.7

_CLASSES_TO_DOUBLE = 3
_MOST_OF_A_CLASS = 200
_FEWEST_OF_A_CLASS = 3
_TOKENS_OF_A_CLASS = 200_000


class Call(NamedTuple):
    """One text's part in a kind of call."""

    kind: str
    """`single`, `pack`, `chunk` or `merge`."""
    prompt: Prompt
    calls: float
    """Under 1 in a pack."""
    own_tokens: float
    """What follows the shared prefix."""
    job: CompiledJob
    text_tokens: float


Work: TypeAlias = Sequence[tuple[Call, float]]
"""Calls, each with the number of texts that it stands for."""


class ReplySize(NamedTuple):
    """A reply's tokens: `fixed`, and `rate` more for each token of the text."""

    fixed: float
    rate: float = 0

    def at(self, text_tokens: float) -> float:
        return self.fixed + self.rate * text_tokens


class Text(NamedTuple):
    text: str
    context: Mapping[str, str] | None = None
    asked: tuple[str, ...] | None = None
    """The fields to ask for, if not all."""


class Texts:
    """A sample of the texts to be sent.

    Each class of length is sampled by itself, so that a few long texts are never missed.
    """

    def __init__(self) -> None:
        self.pack_keys: Counter[str | int] = Counter()
        """How many texts have each value of `--pack-by`."""
        self._counts: Counter[object] = Counter()
        self._samples: dict[object, list[Text]] = {}
        self._random = Random(0)

    def __len__(self) -> int:
        return self._counts.total()

    def add(
        self,
        text: str,
        context: Mapping[str, str] | None = None,
        asked: tuple[str, ...] | None = None,
    ) -> None:
        tokens = estimate_tokens(text) + (estimate_tokens(str(context)) if context else 0)
        size = int(_CLASSES_TO_DOUBLE * math.log2(tokens))
        sample = self._samples.setdefault(kind := (size, asked), [])
        self._counts[kind] = count = self._counts[kind] + 1
        if count <= _FEWEST_OF_A_CLASS or count <= _room(size):
            sample.append(Text(text, context, asked))
        elif (place := int(self._random.random() * count)) < len(sample):
            sample[place] = Text(text, context, asked)

    def note_pack_key(self, value: str | None) -> None:
        """Note the --pack-by value of the last text added. A text with none goes alone."""
        self.pack_keys[len(self.pack_keys) if value is None else value] += 1

    def weighted(self) -> Iterator[tuple[Text, float]]:
        """Yield each sampled text, with the number of texts that it stands for."""
        for kind, sample in self._samples.items():
            for text in sample:
                yield text, self._counts[kind] / len(sample)


class Planner:
    def __init__(self, job: CompiledJob, choice: Choice) -> None:
        self._job = job
        self._choice = choice
        self._size = cache(self._reply_size)
        self._merging = cache(self._merge_job)

    def work(self, texts: Texts, times: float, pack: int) -> Work:
        work = [
            (call, weight * times)
            for text, weight in texts.weighted()
            for call in self.calls(text, self._pack_size(text, pack))
        ]
        if packed := [(call, weight) for call, weight in work if call.kind == "pack"]:
            # The room that stays empty in the last pack of each --pack-by value is paid for too.
            members = sum(weight for _, weight in packed)
            packs = sum(call.calls * weight for call, weight in packed)
            pack_keys = texts.pack_keys.values() or [len(texts)]
            needs = (round(count * packs / len(texts), 6) for count in pack_keys)
            empty = min(members - packs, sum(math.ceil(need) - need for need in needs))
            work.append((packed[0][0]._replace(calls=empty, own_tokens=0, text_tokens=0), 1))
        return work

    def _pack_size(self, text: Text, most: int) -> int:
        """How many texts like this one would share a call."""
        capacity = Capacity.of(self._job, self._choice, most)
        tokens = capacity.tokens_of(text.text, text.context)
        return 1 if tokens is None else capacity.count_fitting([tokens] * min(most, 1000))

    def calls(self, text: Text, pack_size: int) -> Iterator[Call]:
        job, strategy = cut_job(self._job, text.asked), self._choice.strategy
        if pack_size > 1:
            own = Capacity.of(job, self._choice, pack_size).tokens_of(text.text, text.context)
            tokens = estimate_tokens(text.text)
            yield Call(
                "pack", pack_prompt(job, strategy), 1 / pack_size, own or tokens, job, tokens
            )
            return
        parts = plan(job, Policy((self._choice,)), text.text, History())
        assert isinstance(parts, list)
        for part in parts:
            own = estimate_tokens(document_message(part.text, text.context).content)
            kind, prompt = "chunk" if part.extent else "single", prompt_for(part.job, strategy)
            yield Call(kind, prompt, 1, own, part.job, estimate_tokens(part.text))
        if len(parts) > 1 and (merging := self._merging(job)):
            yield self._merges(merging, parts)

    def reply_tokens(self, call: Call) -> float:
        """Guess the output of one text's part in a call, from the schema and the examples."""
        tokens = self._size(call.job).at(call.text_tokens)
        if call.kind == "pack":
            return tokens + naming_tokens(self._job)
        return call.calls * min(tokens, self._choice.max_output_tokens)

    def _merges(self, merging: CompiledJob, parts: list[Part]) -> Call:
        values = len(parts) * self._size(merging).fixed
        groups = math.ceil(values * _CHARACTERS_PER_TOKEN / self._job.definition.chunk_size)
        count = min(len(parts) - 1, groups + (groups > 1))
        prompt = prompt_for(merging, self._choice.strategy)
        return Call("merge", prompt, count, values, merging, values / count)

    @staticmethod
    def _merge_job(job: CompiledJob) -> CompiledJob | None:
        """The job of a merge in which the chunks disagree on all that they can."""
        asked = job.contract.asked
        fields = properties_of(asked, asked) if not job.contract.envelope else {}
        nodes: dict[FieldPath, dict[str, object]] = {(name,): fields[name] for name in fields}
        disputed = tuple(
            path
            for path, node in (nodes or {(): asked}).items()
            if items_of(node, asked) is None or "maxItems" in node
        )
        if job.definition.merge or not disputed:
            return None
        return merge_job(job, disputed)

    def _reply_size(self, job: CompiledJob) -> ReplySize:
        size = reply_size(job.contract.asked)
        if not job.examples:
            return size
        # Examples show how much the author wants, though they say little about long texts.
        turns = prompt_for(job, "prompt").examples
        shown = sum(estimate_tokens(answer.content) for answer in turns[1::2])
        guessed = sum(size.at(estimate_tokens(text)) for text, _ in job.examples)
        return size._replace(fixed=size.fixed * shown / guessed)


def reply_size(schema: Schema) -> ReplySize:
    has_prose = False
    lists: list[float] = []

    def tokens(node: Schema, depth: int, in_list: bool) -> float:
        nonlocal has_prose
        parts = list(branches(node, schema))
        if depth > _MOST_DEPTH:
            return 1
        if values := [value for part in parts for value in part.get("enum", ())]:
            return sum(estimate_tokens(compact(value)) for value in values) / len(values)
        if (items := items_of(node, schema)) is not None:
            each = 0.5 + tokens(items, depth + 2 if in_list else depth + 1, True)
            count = _INNER_ITEMS if in_list else _ITEMS
            if bounds := [part["maxItems"] for part in parts if "maxItems" in part]:
                return 1 + each * min(max(bounds), 3 * count)
            lists.extend([] if in_list else [each])
            return 1 + each * count
        if fields := properties_of(node, schema):
            # A union's reply has the fields of one member.
            members = [part for part in parts if "properties" in part]
            required = {name for member in members for name in member.get("required", ())}
            sizes = (
                (estimate_tokens(f'"{name}":') + tokens(field, depth + 1, in_list))
                * (1 if name in required else _OPTIONAL_SHARE)
                for name, field in fields.items()
            )
            return 1 + sum(sizes) / len(members)
        if (types := types_of(node, schema)) and not types & {"string", "object"}:
            return 1.5
        longest = [part["maxLength"] for part in parts if "maxLength" in part]
        has_prose |= not (in_list or longest)
        usual = _ITEM_STRING_TOKENS if in_list else _STRING_TOKENS
        return min([usual, *longest])

    fixed = tokens(schema, 0, False)
    # A text has only so much to list, so further lists share it rather than multiply it.
    listed = _ITEMS_RATE * max(lists, default=0)
    return ReplySize(fixed, listed + _PROSE_RATE * has_prose)


class Past(NamedTuple):
    """Texts that the job has sent, each with the calls that were answered."""

    documents: Sequence[tuple[Text, Sequence[Attempt]]] = ()
    is_same_request: bool = True
    """They went to the same model with the same prompt."""
    sets_price: bool = False
    """What they cost counts for more than the price list."""


def _room(size: int) -> float:
    return min(_MOST_OF_A_CLASS, _TOKENS_OF_A_CLASS / math.exp2(size / _CLASSES_TO_DOUBLE))
