"""Drives the pure rules with a plain function in the place of a model."""

import json
from dataclasses import dataclass, field

from pipeline.extraction.attempts import Attempt, Verdict, failed
from pipeline.extraction.history import History
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.judge import judge
from pipeline.extraction.messages import Reply, ToolCall
from pipeline.extraction.plan import Part, plan
from pipeline.extraction.steps import CallModel, CallTools, Choice, Fail, Policy, Succeed, next_step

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
    while isinstance(parts := plan(compiled_job(job), policy, text, run.history), list):
        assert parts
        for part in parts:
            _converse(run, part, respond, policy)
    run.end = parts
    return run


def _converse(run, part, respond, policy):
    while True:
        assert len(run.history.attempts) < 5000, "The conversation does not end."
        step = next_step(part.job, policy, part.text, run.history.current(part.extent))
        if isinstance(step, Succeed | Fail):
            return
        if isinstance(step, CallTools):
            attempt = _run_tool(part.job, step)
        else:
            run.calls.append(Call(part, step))
            attempt = _model_attempt(part, step, respond(run.calls[-1]))
        attempt.round, attempt.extent = run.history.round, part.extent
        attempt.parent = run.history.parent_for(part.extent)
        run.history.add(attempt)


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


def _run_tool(job, step):
    call = step.calls[0]
    tool = job.tools[call.name]
    result = tool.function(**tool.keywords(tool.read_arguments(call.arguments, mend=True).value))
    model = step.asked_in.model
    return Attempt("tool", Verdict("tool_result"), model, reply=as_reply(result), tool_call=call)
