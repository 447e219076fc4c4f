"""A model for users' tests, which gives the replies that it is told to."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pipeline.contract.contract import Contract
from pipeline.display import clipped
from pipeline.errors import UsageError
from pipeline.extraction.messages import Prompt, Reply, Request
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import compact, document_in, estimate_tokens, input_tokens
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Response, Usage

SCRIPTED = "scripted"
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class ScriptedModel(Model):
    """A model that needs no server, key or network. Its replies are judged like any model's."""

    replies: Sequence[Any] | Callable[[str], Any]
    """A reply for each call in turn, or a function from the text to a reply. It may be async.

    A `str` is the reply as it stands, an exception is raised, and anything else is a record.
    """
    name: str = field(default=SCRIPTED, kw_only=True)
    calls: list[str] = field(default_factory=list, kw_only=True, repr=False)
    """The text of each call so far, masked as a provider would have seen it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (callable(self.replies) or isinstance(self.replies, list | tuple)):
            raise UsageError(
                "ScriptedModel takes a list of replies, or a function from the text to a reply: "
                "for one reply, write ScriptedModel([reply])."
            )
        if self.provider != SCRIPTED:
            object.__setattr__(self, "name", f"{SCRIPTED}:{self.name}")


class ScriptedEndpoint(Endpoint):
    """Answers from a script. The base class only words and prices its requests."""

    def __init__(self, model: Model, *, for_calls: bool = True) -> None:
        if for_calls and not isinstance(model, ScriptedModel):
            raise UsageError(f"{model.name} is not enough by name: pass a ScriptedModel in Python.")
        stand_in = Model(
            f"vllm:{SCRIPTED}",
            base_url="http://127.0.0.1",
            context_window=model.context_window,
            max_output_tokens=model.max_output_tokens,
            price=model.price or (0.0, 0.0),
        )
        super().__init__(stand_in, api_key="unused")
        self.model, self.name = model, model.name
        self.strategies = ("prompt",)  # So an invalid reply is never taken for a lacking feature.
        if isinstance(model, ScriptedModel):
            # Copies of one model share their `calls`, and two equal scripts do not.
            self.quota_key = f"{SCRIPTED} {id(model.calls)}"
            self.max_concurrency = None if callable(model.replies) else 1

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        pass

    def unsupported(self, prompt: Prompt) -> str | None:
        return None if prompt.contract else "a script answers one document at a time"

    async def call(self, request: Request, timeout_seconds: float) -> Response:
        assert isinstance(self.model, ScriptedModel) and request.prompt.contract
        answer = await _answer(self.model, _text_of(request))
        written = answer if isinstance(answer, str) else _written(answer, request.prompt.contract)
        return Response(Reply(written), Usage(input_tokens(request), estimate_tokens(written)))


def _text_of(request: Request) -> str:
    """Find the latest document. Earlier turns may stand before it, and repairs after it."""
    turns = (message for message in reversed(request.messages) if message.role == "user")
    return next(text for turn in turns if (text := document_in(turn)) != turn.content)


async def _answer(model: ScriptedModel, text: str) -> Any:
    model.calls.append(text)
    if callable(model.replies):
        answer = model.replies(text)
    elif len(model.calls) <= len(model.replies):
        answer = model.replies[len(model.calls) - 1]
    else:
        raise UsageError(
            f"The ScriptedModel has no reply left for call {len(model.calls)}, about "
            f"{clipped(text, _SHOWN_CHARACTERS)!r}: add one. A repair takes a reply too."
        )
    if inspect.isawaitable(answer):
        answer = await answer
    if isinstance(answer, Exception):
        raise answer
    return answer


def _written(record: Any, contract: Contract) -> str:
    """Write a record as a model would reply with it."""
    try:
        value = contract.dump(record)
    except (TypeError, ValueError):
        raise UsageError(
            f"The ScriptedModel cannot reply with {record!r:.80}: give a text or a record."
        ) from None
    is_wrapped = isinstance(value, dict) and value.keys() == {contract.envelope}
    return compact({contract.envelope: value} if contract.envelope and not is_wrapped else value)
