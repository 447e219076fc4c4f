"""One pack: its request, and each document's share of what came back."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import NO_PROGRESS, Attempt, Verdict, failed
from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.judge import is_too_large, judge
from pipeline.extraction.masking.columns import texts_in
from pipeline.extraction.messages import Reply, Request
from pipeline.extraction.packing.items import Items, PackItem, attribute_items, read_items
from pipeline.extraction.packing.wording import has_flat_items, pack_message, pack_prompt
from pipeline.extraction.prompts import compact
from pipeline.extraction.steps import CallModel
from pipeline.extraction.subject import Subject

_COUNTS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
_MISSES = {
    "item_missing": "The pack's reply has no whole item for this document.",
    "item_doubled": "The pack's reply names this document more than once.",
    "item_misquoted": "The item with this document's id does not quote it.",
    "item_ambiguous": "The item's quote fits another document of the pack as well.",
    "item_mixed": "The item has a value that only another document of the pack holds.",
    "output_cut_off": "The pack's reply was cut off before this document's item ended.",
    "malformed_json": "The item is not strict JSON.",
    "refused": "The model refused the pack.",
}


class Pack:
    """Documents by their random ids. Each is masked, restored and judged as if it were alone."""

    def __init__(self, job: CompiledJob, subjects: Mapping[str, Subject]) -> None:
        self._job = job
        self._subjects = subjects
        self._shown = {id: each.as_packed or each.shown() for id, each in subjects.items()}
        self._items = Items([], "")

    def step(self, alone: CallModel) -> CallModel:
        """The call to make in place of `alone`, the next call of one of the documents."""
        choice = alone.choice
        messages = [pack_message(self._shown)]
        request = Request(
            pack_prompt(self._job, choice.strategy), messages, choice.max_output_tokens
        )
        return CallModel(choice, alone.reason, request, read_pack=self._read)

    def shares(self, whole: Attempt) -> list[Attempt]:
        """An attempt for each document, in order. Their tokens and cost add up to the call's."""
        size, shares = len(self._subjects), []
        counts = {name: total for name in _COUNTS if (total := getattr(whole, name)) is not None}
        cost = whole.cost and whole.cost / size
        for number, (reply, verdict) in enumerate(self._parts(whole)):
            share = replace(whole, verdict=verdict, reply=reply, cost=cost, parent=None)
            share.pack_size, share.pack_call = size, whole
            for name, total in counts.items():
                setattr(share, name, total // size + (number < total % size))
            shares.append(share)
        return shares

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {id: fold(shown.text) for id, shown in self._shown.items()}

    def _read(self, reply: Reply) -> Verdict:
        """The verdict on the reply as a whole, which only tells whether the strategy works."""
        is_readable = reply.finish in ("stop", "length") and not is_too_large(reply.written)
        written = reply.written if is_readable else ""
        self._items = read_items(written, is_flat=has_flat_items(self._job))
        if reply.finish == "stop" and "{" not in reply.written:
            return failed("parse_error", "no_json", "The reply holds no JSON.")
        return Verdict("ok")

    def _parts(self, whole: Attempt) -> list[tuple[Reply | None, Verdict]]:
        if (reply := whole.reply) is None:
            return [(None, _without_its_words(whole)) for _ in self._subjects]
        absence = {"length": "output_cut_off", "refusal": "refused"}.get(reply.finish)
        return [
            self._judge(id, found, reply)
            if isinstance(found, PackItem)
            else _miss(absence if absence and found == "item_missing" else found)
            for id, found in attribute_items(self._items, self._folded).items()
        ]

    def _judge(self, id: str, item: PackItem, whole: Reply) -> tuple[Reply | None, Verdict]:
        job, record = self._job, item.record
        if (item.mends and not job.definition.mend) or (job.is_text and type(record) is not str):
            return _miss("malformed_json")
        written = record if job.is_text else compact(record)
        reply = Reply(written, null_means_absent=whole.null_means_absent)
        if (placeholders := self._shown[id].placeholders) is not None:
            reply = placeholders.restore(reply, is_json=not job.is_text)
        verdict = judge(job, self._subjects[id].text, reply)
        is_ungrounded = any(warning.code == "ungrounded" for warning in verdict.warnings)
        if (verdict.error or is_ungrounded) and self._borrows(id, record):
            return _miss("item_mixed")
        verdict.mends = (*item.mends, *verdict.mends)
        if verdict.error:
            verdict.outcome = "pack_failed"
        return reply, verdict

    def _borrows(self, id: str, record: Json) -> bool:
        foreign = [value for value in map(fold, texts_in(record)) if value not in self._folded[id]]
        return any(value in text for value in foreign for text in self._folded.values())


def _miss(code: str) -> tuple[None, Verdict]:
    return None, failed("pack_failed", code, _MISSES[code])


def _without_its_words(whole: Attempt) -> Verdict:
    """Make one document's verdict on a pack's failed call.

    A provider's error may quote any of the documents, so none of them keeps the message.
    """
    assert whole.verdict.error is not None
    outcome = whole.outcome if whole.outcome in NO_PROGRESS else "pack_failed"
    return failed(outcome, whole.verdict.error.code, "The pack's call brought no reply.")
