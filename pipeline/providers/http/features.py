"""Finding out whether an endpoint needs the Responses API, and takes a cache breakpoint."""

import re
from enum import Enum, auto
from typing import NamedTuple

from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Fault
from pipeline.providers.wires import WIRES, Wire

_INVALID = (400, 422)
_NO_SUCH_PATH = (404, 405, 501)
_UNEXPLAINED = ("request_rejected", "parameter_rejected", "unknown_field")
_NAMES_CACHE = re.compile(r"prompt.cache|breakpoint", re.IGNORECASE)
_NAMES_RESPONSES = re.compile(r"v1/responses|responses (api|endpoint)", re.IGNORECASE)
_NAMES_TOOLS = re.compile(r"\b(tools?|functions?)\b", re.IGNORECASE)
_OPENAI_REASONERS = r"(ft:)?gpt-[5-9]"


def form_named_in(message: str) -> str:
    """The words, in lower case, by which an error would call for another form of request."""
    found = _NAMES_RESPONSES.search(message) or _NAMES_CACHE.search(message)
    return found[0].lower() if found else ""


class Form(NamedTuple):
    """How a request is put."""

    wire: Wire
    breakpoint: bool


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
        """An earlier process may have worded its requests, knowing what this one knew at first."""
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
