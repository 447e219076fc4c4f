"""Running the tools that a model asks for."""

import inspect
from functools import partial
from typing import Any

import anyio
from pydantic_core import to_json

from pipeline.clock import Clock
from pipeline.concurrency import in_daemon_thread, shielded
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import Attempt, Verdict, failed
from pipeline.extraction.job.tool_specs import Tool
from pipeline.extraction.judge import describe, refuse_invented, rejection
from pipeline.extraction.messages import Reply, ToolCall
from pipeline.extraction.prompts import compact
from pipeline.extraction.steps import CallTools, out_of_tool_time
from pipeline.store.queue.effects import Effect
from pipeline.worker.journal import Conversation, Journal


async def call_tool(step: CallTools, conversation: Conversation, clock: Clock) -> None:
    """Run the first of the step's calls. They go in order, since one may rely on another."""
    call, began = step.calls[0], clock.monotonic()
    text, verdict = await _outcome(call, step, conversation)
    conversation.add(
        Attempt(
            "tool",
            verdict,
            step.asked_in.model,
            parent=step.asked_in,
            reply=Reply(text),
            tool_call=call,
            latency_ms=round(1000 * (clock.monotonic() - began)),
        )
    )


async def _outcome(
    call: ToolCall, step: CallTools, conversation: Conversation
) -> tuple[str, Verdict]:
    job, journal, seconds = conversation.part.job, conversation.journal, step.seconds_left
    if not (tool := job.tools.get(call.name)):
        message = f"There is no tool {call.name}. The tools are {', '.join(job.tools)}."
        return message, failed("tool_error", "unknown_tool", message)
    try:
        arguments, mends = tool.read_arguments(call.arguments, mend=job.definition.mend)
        refuse_invented(step.asked_in.reply or Reply(), arguments)
        keywords = tool.keywords(arguments)
    except ExtractionError as error:
        return f"The arguments are not valid:\n{error}", Verdict("tool_error", error=error)
    except Exception as error:
        return "", rejection(error)

    journal.check()
    if tool.has_side_effects:
        effect = await _run_at_most_once(tool, arguments, keywords, seconds, journal)
    else:
        effect = await _run(tool, keywords, seconds)
    if effect.result is None and tool.has_side_effects:
        message = (
            f"The tool {call.name} was started and never seen to end, so it is not run again. "
            "Find out whether it took effect, and say so with `pipeline settle`."
        )
        return "", failed("aborted", "effect_unknown", message)
    if effect.result is None:
        return "", Verdict("aborted", error=out_of_tool_time(job))
    if effect.is_error:
        return effect.result, failed("tool_error", "tool_raised", effect.result)
    return effect.result, Verdict("tool_result", mends=mends)


async def _run_at_most_once(
    tool: Tool, arguments: Any, keywords: dict[str, Any], seconds: float, journal: Journal
) -> Effect:
    intent = tool.spec.name, tool.effect_key(arguments), compact(arguments)
    async with journal.one_effect_at_a_time:
        if earlier := await journal.begin_effect(*intent):
            return earlier
        effect = await _run(tool, keywords, seconds)
        if effect.result is not None:
            await shielded(partial(journal.end_effect, *intent, effect))
        return effect


async def _run(tool: Tool, keywords: dict[str, Any], seconds: float) -> Effect:
    call = partial(tool.function, **keywords)
    with anyio.move_on_after(seconds) as limit:
        try:
            result = call() if inspect.iscoroutinefunction(call) else await in_daemon_thread(call)
            result = await result if inspect.isawaitable(result) else result
            return Effect(
                result if isinstance(result, str) else to_json(result, fallback=str).decode()
            )
        except (Exception, SystemExit) as error:
            if not limit.cancel_called:
                return Effect(describe(error), is_error=True)
    return Effect(None)
