"""Running the tools that a model asks for."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pydantic_core import to_json

from pipeline.clock import Clock
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import Attempt, Verdict, failed
from pipeline.extraction.job.tool_specs import Tool
from pipeline.extraction.judge import describe, rejection
from pipeline.extraction.messages import Reply, ToolCall
from pipeline.extraction.prompts import compact
from pipeline.extraction.steps import CallTools, out_of_tool_time
from pipeline.store.queue.effects import Effect
from pipeline.worker.journal import Conversation, Journal


async def call_tool(step: CallTools, conversation: Conversation, clock: Clock) -> None:
    """Run the first of the step's calls. They go in order, since one may rely on another."""
    call, began = step.calls[0], clock.monotonic()
    text, verdict = await _outcome(call, step.seconds_left, conversation)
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
    call: ToolCall, seconds: float, conversation: Conversation
) -> tuple[str, Verdict]:
    job, journal = conversation.part.job, conversation.journal
    if not (tool := job.tools.get(call.name)):
        message = f"There is no tool {call.name}. The tools are {', '.join(job.tools)}."
        return message, failed("tool_error", "unknown_tool", message)
    try:
        arguments, mends = tool.read_arguments(call.arguments, mend=job.definition.mend)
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
    name, key = tool.spec.name, tool.effect_key(arguments)
    async with journal.one_effect_at_a_time:
        if earlier := await journal.begin_effect(name, key, compact(arguments)):
            return earlier
        effect = await _run(tool, keywords, seconds)
        if effect.result is not None:
            await journal.end_effect(name, key, effect.result, effect.is_error)
        return effect


async def _run(tool: Tool, keywords: dict[str, Any], seconds: float) -> Effect:
    try:
        async with asyncio.timeout(seconds) as limit:
            if inspect.iscoroutinefunction(tool.function):
                result = await tool.function(**keywords)
            else:
                result = await _in_a_thread(lambda: tool.function(**keywords))
                result = await result if inspect.isawaitable(result) else result
            return Effect(
                result if isinstance(result, str) else to_json(result, fallback=str).decode()
            )
    except (Exception, SystemExit) as error:
        return Effect(None) if limit.expired() else Effect(describe(error), is_error=True)


def _in_a_thread(function: Callable[[], Any]) -> asyncio.Future[Any]:
    """A daemon of its own, so that a tool that hangs holds up neither others nor the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except (StopIteration, SystemExit) as error:  # Neither can pass through a future.
            future.set_exception(RuntimeError(describe(error)))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
