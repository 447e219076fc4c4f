"""How requests are worded for one endpoint, and the concessions that it has asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple
from uuid import uuid4
from weakref import WeakKeyDictionary

from pipeline.contract.dialects.translate import NotStrict, Translation, lenient, translate
from pipeline.contract.schema.walk import Json, Schema
from pipeline.extraction.messages import Prompt, Request, ToolSpec
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Fault
from pipeline.providers.wires import WIRES
from pipeline.providers.wires.base import RequestPlan, Wire, encode
from pipeline.providers.wires.openai import OpenAIWire

_OTHER_CAP_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}

_INVALID = (400, 422)
_NO_SUCH_PATH = (404, 405, 501)
_UNEXPLAINED = ("request_rejected", "parameter_rejected", "unknown_field")
_NAMES_CACHE = re.compile(r"prompt.cache|cache.control|breakpoint", re.IGNORECASE)
_NAMES_RESPONSES = re.compile(r"v1/responses|responses (api|endpoint)", re.IGNORECASE)
_NAMES_TOOLS = re.compile(r"\b(tools?|functions?)\b", re.IGNORECASE)
_OPENAI_REASONERS = r"(ft:)?gpt-[5-9]"


class Form(NamedTuple):
    """How a request is put."""

    wire: Wire
    breakpoint: bool


@dataclass(frozen=True, slots=True)
class Template:
    """A request's body, serialised but for its turns and its output cap."""

    body: bytes
    form: Form
    null_means_absent: bool
    has_tools: bool
    concessions: frozenset[str]
    """The codes of the faults that a different wording of this request could avoid."""


class RequestBuilder:
    """Builds each prompt's body once, and again when the endpoint refuses a part of it."""

    def __init__(self, settings: ModelSettings, wire: Wire) -> None:
        self._settings = settings
        self._wire = wire
        self.features = Features(settings, wire)
        self._conceded: set[str] = set()
        if settings.is_among(settings.preset.unforceable_models):
            self._conceded.add("forcing_rejected")
        self._never_strict: WeakKeyDictionary[Prompt, None] = WeakKeyDictionary()
        self._strict_forms: WeakKeyDictionary[Prompt, Translation | str] = WeakKeyDictionary()
        self._templates: WeakKeyDictionary[Prompt, Template] = WeakKeyDictionary()

    def unsupported(self, prompt: Prompt) -> str | None:
        settings, strategy = self._settings, prompt.strategy
        if strategy == "json" and not self._wire.has_json_mode:
            return f"{settings.provider} has no JSON mode"
        holds_to_json = strategy in ("native", "json")
        if holds_to_json and prompt.tools and settings.is_among(settings.preset.format_bars_tools):
            return f"{settings.provider} cannot call the job's tools while it is held to JSON"
        if not (prompt.answers and settings.dialect.closed):
            return None
        if settings.strict or (strategy == "native" and not self._wire.has_lenient_native):
            form = self._strict_form(prompt)
            return form if isinstance(form, str) else None
        return None

    def template(self, prompt: Prompt) -> Template:
        template = self._templates.get(prompt)
        if template is None or template.form != self.features.form:
            template = self._templates[prompt] = self._build(prompt)
        return template

    def fill(self, template: Template, request: Request) -> bytes:
        turns = encode(template.form.wire.turns(request.messages))[1:-1]
        return template.body % {b"turns": turns, b"cap": request.max_output_tokens}

    def body(self, request: Request) -> bytes:
        return self.fill(self.template(request.prompt), request)

    def concede(self, code: str, prompt: Prompt) -> None:
        """Give up a request feature that the server has refused.

        Concessions are never taken back, so each can cause one resend of a request at most.
        """
        if code == "schema_rejected":
            self._never_strict[prompt] = None
            self._templates.pop(prompt, None)
        elif code not in self._conceded:
            self._conceded.add(code)
            self._templates.clear()

    def _build(self, prompt: Prompt) -> Template:
        settings, form = self._settings, self.features.form
        strict_form = self._strict_form(prompt) if self._tries_strict(prompt) else None
        strict = isinstance(strict_form, Translation)
        answers = (
            strict_form
            if isinstance(strict_form, Translation)
            else Translation(self._loosen(prompt.answers))
        )
        renamed = "cap_rejected" in self._conceded
        plan = RequestPlan(
            answers=_with_schemas(prompt.answers, answers.schemas),
            tools=_with_schemas(prompt.tools, self._loosen(prompt.tools)),
            strict=strict,
            force=prompt.strategy == "tool" and "forcing_rejected" not in self._conceded,
            cap_name=_OTHER_CAP_NAME[settings.cap_name] if renamed else settings.cap_name,
            breakpoint=form.breakpoint,
        )
        has_lenient_form = prompt.strategy == "tool" or self._wire.has_lenient_native
        can_concede = {
            "forcing_rejected": plan.force,
            "thinking_rejected": "thinking_rejected" not in self._conceded,
            "cap_rejected": isinstance(form.wire, OpenAIWire) and not renamed,
            "schema_rejected": strict and settings.strict is None and has_lenient_form,
        }
        return Template(
            body=self._serialise(form.wire, prompt, plan),
            form=form,
            null_means_absent=answers.null_means_absent,
            has_tools=bool(prompt.tools) or prompt.strategy == "tool",
            concessions=frozenset(code for code, possible in can_concede.items() if possible),
        )

    def _serialise(self, wire: Wire, prompt: Prompt, plan: RequestPlan) -> bytes:
        turns, cap = uuid4().hex, uuid4().hex
        body = _overlay(wire.body(prompt, plan, turns, cap), self._settings.preset.body)
        if "thinking_rejected" in self._conceded:
            body["enable_thinking"] = False
        data = encode(_overlay(body, wire.params())).replace(b"%", b"%%")
        return data.replace(encode(turns), b"%(turns)b").replace(encode(cap), b"%(cap)d")

    def _tries_strict(self, prompt: Prompt) -> bool:
        is_possible = bool(prompt.answers) and self._settings.dialect.closed
        return is_possible and prompt not in self._never_strict

    def _strict_form(self, prompt: Prompt) -> Translation | str:
        """The answers' schemas as the provider enforces them, or why it will not."""
        if prompt not in self._strict_forms:
            self._strict_forms[prompt] = self._translate_strictly(prompt)
        return self._strict_forms[prompt]

    def _translate_strictly(self, prompt: Prompt) -> Translation | str:
        settings = self._settings
        if settings.strict is False:
            return f"{settings.provider} can only enforce a schema, and strict is off"
        if prompt.strategy == "tool" and not (settings.preset.strict_tools or settings.strict):
            return f"{settings.provider} does not enforce the schemas of tools"
        try:
            return translate([each.parameters for each in prompt.answers], settings.dialect)
        except NotStrict as obstacle:
            return f"{settings.provider} cannot enforce the schema, which {obstacle}"

    def _loosen(self, specs: Sequence[ToolSpec]) -> list[Schema]:
        schemas, dialect = [spec.parameters for spec in specs], self._settings.dialect
        return (
            list(map(lenient, schemas)) if dialect.closed else translate(schemas, dialect).schemas
        )


def _with_schemas(specs: Sequence[ToolSpec], schemas: Sequence[Schema]) -> list[ToolSpec]:
    return [replace(spec, parameters=schema) for spec, schema in zip(specs, schemas, strict=True)]


def _overlay(body: dict[str, Json], changes: dict[str, Json]) -> dict[str, Json]:
    """Apply changes to a request's body. Objects are merged, and a null removes a member."""
    merged = dict(body)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = _overlay(body[name], value)
        else:
            merged[name] = value
    return merged


def form_named_in(message: str) -> str:
    """The words, in lower case, by which an error would call for another form of request."""
    found = _NAMES_RESPONSES.search(message) or _NAMES_CACHE.search(message)
    return found[0].lower() if found else ""


class _Breakpoint(Enum):
    UNWANTED = auto()
    UNTRIED = auto()
    SUSPECTED = auto()
    """It is left out, to see whether it drew a refusal that named no cause."""
    POSTPONED = auto()
    """The refusal came without it too. It is tried again once some request has been answered."""
    TAKEN = auto()
    REFUSED = auto()


class Features:
    """The form that an endpoint's answers have so far called for."""

    def __init__(self, settings: ModelSettings, wire: Wire) -> None:
        self._settings = settings
        self._wire = self._first_wire = wire
        can_move = settings.preset.has_responses
        self.responses = WIRES["responses"](settings) if can_move else None
        """The wire to move to, unless the address has turned out to lack it."""
        self._has_moved_for_good = False
        is_wanted = settings.is_among(settings.preset.breakpoint_models)
        self._breakpoint = _Breakpoint.UNTRIED if is_wanted else _Breakpoint.UNWANTED

    @property
    def form(self) -> Form:
        return Form(self._wire, self._breakpoint in (_Breakpoint.UNTRIED, _Breakpoint.TAKEN))

    def form_of_batch(self, is_on_responses: bool) -> Form:
        """Return the form in which a batch's requests were written.

        An earlier process may have worded its requests, knowing what this one knew at first.
        """
        wire = self.responses if is_on_responses else None
        return Form(wire or self._first_wire, self.form.breakpoint)

    def note_reply(self, sent: Form, served_model: str | None) -> None:
        if sent.wire is self.responses:
            self._wire, self._has_moved_for_good = sent.wire, True
        if self._breakpoint is _Breakpoint.UNTRIED and sent.breakpoint:
            self._breakpoint = _Breakpoint.TAKEN
        elif self._breakpoint is _Breakpoint.SUSPECTED:
            self._breakpoint = _Breakpoint.TAKEN if sent.breakpoint else _Breakpoint.REFUSED
        elif self._breakpoint is _Breakpoint.POSTPONED:
            self._breakpoint = _Breakpoint.UNTRIED
        elif self._breakpoint is _Breakpoint.UNWANTED and served_model:
            # A deployment or an alias shows only in a reply which model it stands for.
            models = self._settings.preset.breakpoint_models
            if models and re.match(models, served_model):
                self._breakpoint = _Breakpoint.UNTRIED

    def adapt(self, fault: Fault, status: int, sent: Form, has_tools: bool) -> str | None:
        """If another form may avoid the fault, take it up and return a code for the reason."""
        if sent.wire is self._first_wire:
            if self.responses and self._calls_for_responses(fault, status, has_tools):
                self._wire = self.responses
                return "responses_needed"
        elif status in _NO_SUCH_PATH and not self._has_moved_for_good:
            self._wire, self.responses = self._first_wire, None
            return "responses_missing"
        if status in _INVALID and self._drops_breakpoint(fault, sent):
            return "breakpoint_rejected"
        return None

    def _calls_for_responses(self, fault: Fault, status: int, has_tools: bool) -> bool:
        """Other servers refuse tools too, and must not be sent to a path that they lack."""
        said = fault.message
        if status in (*_INVALID, 404) and _NAMES_RESPONSES.search(said):
            return True
        is_about_tools = fault.code == "tools_rejected" or (
            fault.code in _UNEXPLAINED and _NAMES_TOOLS.search(said)
        )
        if not (has_tools and status in _INVALID and is_about_tools):
            return False
        return "with reasoning" in said or self._settings.is_among(_OPENAI_REASONERS)

    def _drops_breakpoint(self, fault: Fault, sent: Form) -> bool:
        state = self._breakpoint
        if not sent.breakpoint:
            if state is _Breakpoint.SUSPECTED:
                self._breakpoint = _Breakpoint.POSTPONED
            return False
        if _NAMES_CACHE.search(fault.message):
            self._breakpoint = _Breakpoint.REFUSED
        elif state is _Breakpoint.UNTRIED and fault.code in _UNEXPLAINED:
            self._breakpoint = _Breakpoint.SUSPECTED
        return not self.form.breakpoint
