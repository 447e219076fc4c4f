"""How requests are worded for one endpoint, and the concessions that it has asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from uuid import uuid4
from weakref import WeakKeyDictionary

from pipeline.contract.dialects.translate import NotStrict, Translation, lenient, translate
from pipeline.contract.schema.walk import Json, Schema
from pipeline.extraction.messages import Prompt, Request, ToolSpec
from pipeline.providers.http.features import Features, Form
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.wires.base import RequestPlan, Wire
from pipeline.providers.wires.json_codec import encode
from pipeline.providers.wires.openai import OpenAIWire

_OTHER_CAP_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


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

    def __init__(
        self, settings: ModelSettings, wire: Wire, adjust_schema: Callable[[Schema], Schema]
    ) -> None:
        self._settings = settings
        self._wire = wire
        self.features = Features(settings, wire)
        self._adjust_schema = adjust_schema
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

    def concede(self, code: str, prompt: Prompt) -> None:
        """Concessions are never taken back, so each can cause one resend of a request at most."""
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
        answers = strict_form if isinstance(strict_form, Translation) else self._loose_form(prompt)
        renamed = "cap_rejected" in self._conceded
        plan = RequestPlan(
            answers=_with_schemas(prompt.answers, answers.schemas),
            tools=_with_schemas(prompt.tools, self._loosen([t.parameters for t in prompt.tools])),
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
            return translate(self._answer_schemas(prompt), settings.dialect)
        except NotStrict as obstacle:
            return f"{settings.provider} cannot enforce the schema, which {obstacle}"

    def _loose_form(self, prompt: Prompt) -> Translation:
        return Translation(self._loosen(self._answer_schemas(prompt)))

    def _answer_schemas(self, prompt: Prompt) -> list[Schema]:
        return [self._adjust_schema(answer.parameters) for answer in prompt.answers]

    def _loosen(self, schemas: list[Schema]) -> list[Schema]:
        dialect = self._settings.dialect
        return (
            list(map(lenient, schemas)) if dialect.closed else translate(schemas, dialect).schemas
        )


def _with_schemas(specs: Sequence[ToolSpec], schemas: Sequence[Schema]) -> list[ToolSpec]:
    return [replace(spec, parameters=schema) for spec, schema in zip(specs, schemas, strict=True)]


def _overlay(body: dict[str, Json], changes: dict[str, Json]) -> dict[str, Json]:
    """Objects are merged, and a null removes a member."""
    merged = dict(body)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = _overlay(body[name], value)
        else:
            merged[name] = value
    return merged
