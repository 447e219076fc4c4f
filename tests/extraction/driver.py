"""Runs the real driver with a plain function in the place of a model."""

import asyncio
import json
from dataclasses import dataclass, field

from pipeline.clock import SYSTEM_CLOCK
from pipeline.extraction.attempts import Attempt, History, Verdict, failed
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.judge import judge
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.messages import Reply, ToolCall
from pipeline.extraction.plan import Part
from pipeline.extraction.steps import CallModel, Choice, Fail, Policy, Succeed
from pipeline.extraction.subject import Subject
from pipeline.worker.driver import extract_document
from pipeline.worker.journal import Journal

TOO_LONG = failed("too_long", "too_long", "The request is too long.")
OUTAGE = failed("transport_error", "server_error", "The server is down.")


def policy(*models, strategy="native", repairs=1, **settings):
    choices = tuple(Choice(model, strategy, 500, **settings) for model in models or ["main"])
    return Policy(choices, repairs)


def as_reply(answer):
    if isinstance(answer, Reply):
        return answer
    return Reply(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))


def calling(*calls):
    """A reply of tool calls, each given as (name, arguments)."""
    numbered = enumerate((name, as_reply(arguments).text) for name, arguments in calls)
    return Reply(tool_calls=tuple(ToolCall(f"call_{n}", *call) for n, call in numbered))


def verdict_on(job, answer, text=""):
    return judge(compiled_job(job), text, as_reply(answer))


def problems(verdict):
    return [(issue.path, issue.code) for issue in verdict.error.issues]


@dataclass
class Call:
    part: Part
    step: CallModel

    @property
    def text(self):
        return self.part.text

    @property
    def is_merge(self):
        return bool(self.part.extent and self.part.extent.stage)

    @property
    def messages(self):
        return self.step.request.messages


@dataclass
class Run:
    history: History
    calls: list[Call] = field(default_factory=list)
    end: Succeed | Fail | None = None

    @property
    def record(self):
        assert isinstance(self.end, Succeed), self.end
        return self.end.verdict.record

    @property
    def code(self):
        assert isinstance(self.end, Fail), self.end
        return self.end.error.code

    @property
    def reasons(self):
        return [(call.step.choice.model, call.step.reason) for call in self.calls]


def scripted(*answers):
    remaining = iter(answers)
    return lambda call: next(remaining)


def drive(job, text, respond, policy=policy(), history=None):  # noqa: B008
    """`respond(call)` gives a record, a text, a Reply, or the Verdict on a provider's error."""
    run = Run(history or History())
    carrier = ScriptedCarrier(respond, policy, run.calls)
    run.end = asyncio.run(
        extract_document(
            compiled_job(job), Subject(text, None, Mask()), run.history, carrier, Journal()
        )
    )
    return run


class ScriptedCarrier:
    clock = SYSTEM_CLOCK

    def __init__(self, respond, policy, calls):
        self._respond, self._policy, self._calls = respond, policy, calls

    def policy(self, job):
        return self._policy

    async def call(self, step, conversation):
        assert len(self._calls) < 5000, "The conversation does not end."
        self._calls.append(call := Call(conversation.part, step))
        conversation.add(_model_attempt(call.part, step, self._respond(call)))


def _model_attempt(part, step, answer):
    reply = None if isinstance(answer, Verdict) else as_reply(answer)
    return Attempt(
        step.reason,
        judge(part.job, part.text, reply) if reply else answer,
        step.choice.model,
        strategy=step.request.prompt.strategy,
        reply=reply,
        max_output_tokens=step.request.max_output_tokens,
        latency_ms=1000,
    )
