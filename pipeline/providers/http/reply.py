"""Reading what a provider answered to one request, whether live or in a batch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipeline.contract.schema.walk import Json
from pipeline.extraction.messages import Message, Prompt, Reply
from pipeline.providers.http.faults import Faults, error_in
from pipeline.providers.http.request import RequestBuilder, Template, form_named_in
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.providers.wires.base import label

MALFORMED = (LookupError, TypeError, AttributeError)
"""What reading a body of the wrong shape raises."""
_CAP_NOTICE = re.compile(r"max(imum)?[ _]\w*[ _]?tokens .{0,20}reached", re.IGNORECASE)


class Reader:
    def __init__(self, builder: RequestBuilder, faults: Faults) -> None:
        self._builder = builder
        self._faults = faults

    def read(
        self,
        prompt: Prompt,
        sent: Template,
        status: int,
        body: Json,
        headers: Mapping[str, str],
        turns: Sequence[Message] = (),
    ) -> Response:
        """Turn an HTTP response into a reply or a fault.

        `body` is parsed JSON, or else the bytes that came.
        """
        if 200 <= status < 300:
            result = self._success(sent, status, body, headers)
        else:
            result = self._failure(status, body, headers)
        wire = sent.form.wire
        served_model = label(body.get(wire.model_field)) if isinstance(body, dict) else None
        if isinstance(result, Reply):
            result.null_means_absent = sent.null_means_absent
            self._builder.features.note_reply(sent.form, served_model)
        elif _is_an_echo(result, status, turns):
            result = result.unexplained()
        else:
            result = self._reconsider(result, status, prompt, sent)
        if not isinstance(body, dict):
            return Response(result, status=status)
        usage = wire.usage(body)
        return Response(
            result,
            usage if usage.input_tokens or usage.output_tokens else None,
            served_model,
            label(body.get("system_fingerprint")),
            status,
        )

    def _success(
        self, sent: Template, status: int, body: Json, headers: Mapping[str, str]
    ) -> Reply | Fault:
        try:
            if error := sent.form.wire.error(body):
                return self._failure(status, error, headers)
            result = sent.form.wire.result(body, sent.has_tools)
        except MALFORMED:
            if error_in(body):
                return self._failure(status, body, headers)
            return self._faults.of_unreadable(body)
        if isinstance(result, Fault):
            return self._faults.make(result.remedy, result.code, result.message)
        return result

    def _failure(self, status: int, body: Json, headers: Mapping[str, str]) -> Reply | Fault:
        generation = error_in(body).get("failed_generation")
        if isinstance(generation, str):  # Groq reports a bad reply as an error; it can be repaired.
            return Reply(finish="length") if _CAP_NOTICE.match(generation) else Reply(generation)
        fault = self._faults.of_answer(status, body, headers)
        return Reply(finish="length") if fault.code == "cap_reached" else fault

    def _reconsider(self, fault: Fault, status: int, prompt: Prompt, sent: Template) -> Fault:
        """What a fault calls for also depends on what was sent."""
        if fault.code in sent.concessions:
            self._builder.concede(fault.code, prompt)
            return Fault(Remedy.RESEND, fault.code, fault.message)
        if reason := self._builder.features.adapt(fault, status, sent.form, sent.has_tools):
            return Fault(Remedy.RESEND, reason, fault.message)
        has_no_strategy = prompt.strategy == "prompt" and not sent.has_tools
        if fault.code == "unknown_field" and (has_no_strategy or sent.form.wire.settings.params):
            return self._faults.make(Remedy.STOP, "parameter_rejected", fault.message)
        if fault.remedy is Remedy.STEP_DOWN and has_no_strategy:
            return replace(fault, remedy=Remedy.FAIL, code="request_rejected")
        return fault


def _is_an_echo(fault: Fault, status: int, turns: Sequence[Message]) -> bool:
    """Whether a refusal was classed by words that the server may have quoted from the request."""
    if fault.is_certain or status not in (400, 403, 422):
        return False
    wording = fault.wording or form_named_in(fault.message)
    return bool(wording) and any(wording in turn.content.lower() for turn in turns)
