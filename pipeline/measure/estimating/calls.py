"""The calls that one text would take, by the real plan and prompts."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import items_of, properties_of
from pipeline.extraction.chunking.merging import settling_job
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Prompt
from pipeline.extraction.packing.filling import ITEM_TOKENS, Capacity
from pipeline.extraction.packing.wording import pack_prompt
from pipeline.extraction.plan import Part, plan
from pipeline.extraction.prompts import document_message, prompt_for
from pipeline.extraction.steps import Choice, Policy
from pipeline.extraction.tokens import estimate_tokens
from pipeline.measure.estimating.replies import USUAL, ReplySize, Style, reply_size
from pipeline.measure.estimating.texts import Text, Texts

_CHARACTERS_PER_TOKEN = 4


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


class Planner:
    def __init__(self, job: CompiledJob, choice: Choice) -> None:
        self._job = job
        self._choice = choice
        self._size = cache(self._reply_size)

    def work(self, texts: Texts, times: float, pack: int) -> Work:
        work = [
            (call, weight * times)
            for text, weight in texts.weighted()
            for call in self.calls(text, self._pack_size(text, pack))
        ]
        if packed := [(call, weight) for call, weight in work if call.kind == "pack"]:
            # The room that stays empty in each company's last pack is paid for too.
            members = sum(weight for _, weight in packed)
            packs = sum(call.calls * weight for call, weight in packed)
            companies = texts.companies.values() or [len(texts)]
            needs = (round(count * packs / len(texts), 6) for count in companies)
            empty = min(members - packs, sum(math.ceil(need) - need for need in needs))
            work.append((packed[0][0]._replace(calls=empty, own_tokens=0, text_tokens=0), 1))
        return work

    def _pack_size(self, text: Text, most: int) -> int:
        """How many texts like this one would share a call."""
        capacity = Capacity.of(self._job, self._choice, most)
        tokens = capacity.tokens_of(*text)
        return 1 if tokens is None else capacity.count_fitting([tokens] * min(most, 1000))

    def calls(self, text: Text, pack_size: int) -> Iterator[Call]:
        job, strategy = self._job, self._choice.strategy
        if pack_size > 1:
            own = Capacity.of(job, self._choice, pack_size).tokens_of(*text)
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
        if len(parts) > 1 and self._settling:
            yield self._merges(self._settling, parts)

    def reply_tokens(self, call: Call, style: Style) -> float:
        tokens = self._size(call.job, style).at(call.text_tokens)
        if call.kind == "pack":
            return tokens + ITEM_TOKENS
        return call.calls * min(tokens, self._choice.max_output_tokens)

    def _merges(self, settling: CompiledJob, parts: list[Part]) -> Call:
        values = len(parts) * self._size(settling, USUAL).fixed
        groups = math.ceil(values * _CHARACTERS_PER_TOKEN / self._job.definition.chunk_size)
        count = min(len(parts) - 1, groups + (groups > 1))
        prompt = prompt_for(settling, self._choice.strategy)
        return Call("merge", prompt, count, values, settling, values / count)

    @cached_property
    def _settling(self) -> CompiledJob | None:
        """The job of a merge in which the chunks disagree on all that they can."""
        asked = self._job.contract.asked
        fields = properties_of(asked, asked) if not self._job.contract.envelope else {}
        nodes: dict[FieldPath, dict[str, object]] = {(name,): fields[name] for name in fields}
        disputed = tuple(
            path
            for path, node in (nodes or {(): asked}).items()
            if items_of(node, asked) is None or "maxItems" in node
        )
        if self._job.definition.merge or not disputed:
            return None
        return settling_job(self._job, disputed)

    def _reply_size(self, job: CompiledJob, style: Style) -> ReplySize:
        size = reply_size(job.contract.asked, style)
        if style is not USUAL or not job.examples:
            return size
        # Examples show how much the author wants, though they say little about long texts.
        turns = prompt_for(job, "prompt").examples
        shown = sum(estimate_tokens(answer.content) for answer in turns[1::2])
        guessed = sum(size.at(estimate_tokens(text)) for text, _ in job.examples)
        return size._replace(fixed=size.fixed * shown / guessed)
