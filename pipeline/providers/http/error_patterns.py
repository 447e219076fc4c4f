"""How providers word their errors, and what each calls for. The first match wins."""

from pipeline.providers.response import ErrorPattern, Remedy

_INVALID = (400, 422)
_REFUSED = (
    "(unsupported|not supported|n.t support|not support|unknown|unrecognized|not permitted"
    "|not allowed|unavailable|unexpected|extra_forbidden)"
)


def _any(*patterns: str) -> str:
    return "|".join(patterns)


def _refusal_of(subject: str) -> str:
    named = rf"(?<!/)\b({subject})\b"  # After a slash it is part of a link.
    return rf"{_REFUSED}.{{0,80}}{named}|{named}.{{0,80}}{_REFUSED}"


_ACCOUNT = (
    ErrorPattern(Remedy.THROTTLE, "rate_limited", "in_flight_budget_exhausted", (402,)),
    ErrorPattern(
        Remedy.STOP,
        "no_credit",
        _any(
            "insufficient_quota|insufficient (balance|credits)|credit_balance_exhausted",
            "(spend|usage)_limit_(exceeded|reached)|billing_(not_active|error|hard_limit)",
            "credit balance is too low|reached your specified|arrearage",
            "credits are depleted|no resource package|余额不足|exceeded_current_quota",
        ),
    ),
    ErrorPattern(Remedy.STOP, "daily_quota", r"quotaid\W+\w*perday"),
    ErrorPattern(
        Remedy.STOP,
        "bad_key",
        "invalid_api_key|api_key_invalid|authentication_error|incorrect api key|api key not valid",
    ),
)

_DOCUMENT = (
    ErrorPattern(
        Remedy.SHORTEN,
        "too_long",
        _any(
            "context_length_exceeded|exceed_context_size|string_above_max_length",
            "request.too.large|(prompt|input|messages)( is| are)? too long",
            "number of tokens allowed|too.many.(prompt|input).tokens",
            "max context length|exceeds? (the )?(model )?token limit",
            "maximum (context|prompt|model) length|range of input length|`inputs` tokens",
            "exceeds? (the )?(available |model's )?context|reduce the length of the messages",
        ),
    ),
    ErrorPattern(
        Remedy.FAIL,
        "content_filtered",
        _any(
            "content_filter|content_policy_violation|invalid_prompt|data_?inspection_?failed",
            "content (management|filtering) policy|content exists risk|requires moderation",
        ),
    ),
)

_WORDING = (
    ErrorPattern(
        Remedy.STEP_DOWN,
        "tools_rejected",
        _any(
            "function tools with reasoning_effort|tool-call-parser|requires --jinja",
            "support tool use|does not support tools|tool calling.{0,40}not supported",
        ),
    ),
    ErrorPattern(Remedy.STEP_DOWN, "forcing_rejected", "tool.choice", (*_INVALID, 404)),
    ErrorPattern(
        Remedy.STEP_DOWN,
        "forcing_rejected",
        '"tool" and "any" are not supported|being set to required or object|mode = any',
    ),
    ErrorPattern(
        Remedy.STEP_DOWN,
        "schema_rejected",
        _any(
            "invalid (json )?schema|invalid_function_parameters|schema is too complex",
            "schemas contains too many|too many strict tools",
            "grammar is too large|too many states|not supported by xgrammar",
            "schema conversion failed|failed to parse grammar",
        ),
    ),
    ErrorPattern(
        Remedy.STEP_DOWN,
        "schema_rejected",
        _any(
            r"input_schema|format\.schema|parameters_?json_?schema",
            r"for '\w+' type, ",
            _refusal_of("strict"),
        ),
        _INVALID,
    ),
    ErrorPattern(
        Remedy.STEP_DOWN,
        "format_rejected",
        _any(
            "response.?format|json_schema|json_object|json mode|structured.output",
            r"output.format|output_config\.format|response.?(mime.?type|json.?schema|schema)",
            _refusal_of("output_config"),
        ),
        (*_INVALID, 501),
    ),
    ErrorPattern(Remedy.STEP_DOWN, "format_rejected", "no endpoints found that can handle"),
    ErrorPattern(
        Remedy.STEP_DOWN,
        "tools_rejected",
        _any(
            _refusal_of("tools|tool use|function.calling|functions"),
            "function calling is not enabled|function_?declarations",
        ),
        (*_INVALID, 501),
    ),
    ErrorPattern(Remedy.STOP, "cap_rejected", _refusal_of("max_(completion_)?tokens"), _INVALID),
    ErrorPattern(Remedy.FAIL, "cap_reached", "output limit was reached"),
    ErrorPattern(Remedy.STOP, "thinking_rejected", "enable_thinking.{0,40}false", _INVALID),
    ErrorPattern(Remedy.STOP, "cap_too_high", "max_?(completion_|output_?)?tokens", _INVALID),
    ErrorPattern(Remedy.STEP_DOWN, "unknown_field", "cannot find field"),
    ErrorPattern(
        Remedy.STOP,
        "parameter_rejected",
        _any(
            r"\b(temperature|top_p|top_k|reasoning_effort|enable_thinking)\b",
            "(unsupported|unknown).(parameter|value)|unrecognized request argument",
            "unknown name|extra inputs are not permitted",
        ),
        _INVALID,
    ),
)

_MODEL = (
    ErrorPattern(
        Remedy.STOP,
        "unknown_model",
        "model_(not_found|not_available|decommissioned)|model_?deprecated|deploymentnotfound",
    ),
    ErrorPattern(
        Remedy.STOP,
        "unknown_model",
        r"model.{0,80}(not exist|not found)|(not a valid|invalid|unknown) model\b"
        "|supported api model names"
        r"|\bmodel\b.{0,80} ((has been|was|is) (deprecated|decommissioned|retired)\b"
        "|is no longer (available|supported)|has reached .{0,4}end of (its )?life)",
        _INVALID,
    ),
    ErrorPattern(Remedy.STOP, "unknown_model", "model|no endpoints found", (404, 410)),
    ErrorPattern(Remedy.STOP, "forbidden", "location is not supported|unsupported_country"),
)

# In a refusal, these words may be a document's, which would then be retried for ever.
_NOT_REFUSALS = (200, 408, 409, 429, *range(498, 600))
_LOAD = (
    # The flex tier is busy. That says nothing about the document, however often it comes.
    ErrorPattern(Remedy.THROTTLE, "no_capacity", "resource.unavailable|capacity", (429, 498)),
    ErrorPattern(Remedy.WAIT, "overloaded", "overloaded", _NOT_REFUSALS),
    ErrorPattern(
        Remedy.THROTTLE, "rate_limited", "rate_limit_e|resource_exhausted|slow_down", _NOT_REFUSALS
    ),
)

_STATUS = (
    # Inside a 200 there is no status to go by.
    ErrorPattern(Remedy.STOP, "bad_key", "api.?key|unauthori[sz]ed|authenticat", (200,)),
    ErrorPattern(Remedy.STOP, "redirected", statuses=(301, 302, 303, 307, 308)),
    ErrorPattern(Remedy.STOP, "bad_key", statuses=(401,)),
    ErrorPattern(Remedy.STOP, "no_credit", statuses=(402,)),
    ErrorPattern(Remedy.STOP, "forbidden", statuses=(403, 451)),
    ErrorPattern(Remedy.STOP, "not_found", statuses=(404, 405, 410)),
    ErrorPattern(Remedy.STOP, "proxy_refused", statuses=(407,)),
    ErrorPattern(Remedy.RETRY, "timeout", statuses=(408,)),
    ErrorPattern(Remedy.RETRY, "server_error", statuses=(409, 424, 425, 499)),
    ErrorPattern(Remedy.SHORTEN, "too_long", statuses=(413,)),
    ErrorPattern(Remedy.THROTTLE, "rate_limited", statuses=(429,)),
    ErrorPattern(Remedy.WAIT, "overloaded", statuses=(498, 503, 529)),
    ErrorPattern(Remedy.FAIL, "request_rejected", statuses=tuple(range(400, 500))),
    ErrorPattern(Remedy.RETRY, "server_error"),
)

ERROR_PATTERNS = (*_ACCOUNT, *_DOCUMENT, *_WORDING, *_MODEL, *_LOAD, *_STATUS)

ADVICE = {
    "bad_key": "Check the key in {key_env}.",
    "no_credit": "Add credit or raise the spending limit, then run again.",
    "daily_quota": "The day's quota is used up: run again after midnight Pacific time.",
    "forbidden": "Check that the key in {key_env} may use this model from this place.",
    "unknown_model": "Check the model's name, that it is not retired, and that the key may use it.",
    "not_found": "Check the address (--base-url) and the model's name.",
    "redirected": "Redirects are not followed: give the final address as --base-url.",
    "proxy_refused": "Check the proxy and its credentials in HTTPS_PROXY or HTTP_PROXY.",
    "bad_certificate": "Check the address, or name your authority's file in SSL_CERT_FILE.",
    "cap_rejected": "The server takes the output cap under no known name: check its version.",
    "tools_rejected": "Choose a model or server with tool calling.",
    "thinking_rejected": "Give --param enable_thinking=false, or choose another model.",
    "cap_too_high": "Set a lower --max-output-tokens.",
    "parameter_rejected": "Remove or correct that setting of the model (--param).",
    "prompt_truncated": "Raise the server's window, or set the model's context_window.",
}
