"""What is known about each provider, as data."""

from dataclasses import dataclass, field
from typing import Literal

from pipeline.contract.dialects import subsets
from pipeline.contract.dialects.subsets import Dialect
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.messages import STRATEGIES, Strategy
from pipeline.providers.response import ErrorPattern, Remedy

_EVERY_MODEL = ".*"


@dataclass(frozen=True, kw_only=True)
class Preset:
    """One provider's address, key, wire format and quirks."""

    wire: Literal["openai", "anthropic", "gemini"] = "openai"
    base_url: str | None
    base_url_envs: tuple[str, ...] = ()
    root_path: str = ""
    """Added to an address that has no path."""
    key_envs: tuple[str, ...]
    key_header: str = "Authorization"
    key_needed: Literal["always", "at_home", "never"] = "always"
    """`at_home`: only at the provider's own address."""

    strategies: tuple[Strategy, ...] = STRATEGIES
    dialect: Dialect = subsets.OPENAI_BASIC
    strict_tools: bool = False
    cap_name: str = "max_tokens"
    forces_by_name: bool = True
    """False where `tool_choice` has to be a word."""
    parses_arguments: bool = True
    """It rejects a conversation in which an earlier tool call's arguments are not JSON."""
    body: dict[str, Json] = field(default_factory=dict)
    """Members of every request."""
    unforceable_models: str | None = None
    """A pattern for the models that reject a forced tool call."""
    format_bars_tools: str | None = None
    """A pattern for the models that cannot call tools while held to JSON."""

    error_patterns: tuple[ErrorPattern, ...] = ()
    """Errors that mean something else here; tried before the common ones."""
    request_limit_is_daily: bool = False
    quota_counts_cap: bool = False
    price_list: str | None = None
    """The provider's id in genai-prices."""


def _self_hosted(base_url: str, key_env: str, *base_url_envs: str) -> Preset:
    return Preset(
        base_url=base_url,
        base_url_envs=base_url_envs,
        root_path="/v1",
        key_envs=(key_env,),
        key_needed="never",
        dialect=subsets.GRAMMAR,
        forces_by_name=False,
        format_bars_tools=_EVERY_MODEL,
    )


PRESETS = {
    "openai": Preset(
        base_url="https://api.openai.com/v1",
        base_url_envs=("OPENAI_BASE_URL",),
        key_envs=("OPENAI_API_KEY",),
        key_needed="at_home",
        dialect=subsets.OPENAI,
        strict_tools=True,
        cap_name="max_completion_tokens",
        parses_arguments=False,
        price_list="openai",
    ),
    "anthropic": Preset(
        wire="anthropic",
        base_url="https://api.anthropic.com",
        base_url_envs=("ANTHROPIC_BASE_URL",),
        key_envs=("ANTHROPIC_API_KEY",),
        key_header="x-api-key",
        strategies=("native", "tool", "prompt"),
        dialect=subsets.ANTHROPIC,
        strict_tools=True,
        unforceable_models=r"claude-((opus|sonnet)-5-5|(fable|mythos)-5-[12])\b",
        price_list="anthropic",
    ),
    "gemini": Preset(
        wire="gemini",
        base_url="https://generativelanguage.googleapis.com",
        base_url_envs=("GOOGLE_GEMINI_BASE_URL",),
        key_envs=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        key_header="x-goog-api-key",
        dialect=subsets.GEMINI,
        cap_name="maxOutputTokens",
        format_bars_tools=r"(models/)?gemini-[12]\.",
        price_list="google",
    ),
    "azure": Preset(
        base_url=None,
        base_url_envs=("AZURE_OPENAI_ENDPOINT",),
        root_path="/openai/v1",
        key_envs=("AZURE_OPENAI_API_KEY",),
        key_header="api-key",
        dialect=subsets.AZURE,
        strict_tools=True,
        cap_name="max_completion_tokens",
        parses_arguments=False,
        quota_counts_cap=True,
        price_list="azure",
    ),
    "deepseek": Preset(
        base_url="https://api.deepseek.com",
        base_url_envs=("DEEPSEEK_BASE_URL",),
        key_envs=("DEEPSEEK_API_KEY",),
        strategies=("tool", "json", "prompt"),
        price_list="deepseek",
    ),
    "qwen": Preset(
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        base_url_envs=("DASHSCOPE_BASE_URL",),
        root_path="/compatible-mode/v1",
        key_envs=("DASHSCOPE_API_KEY",),
        strategies=("tool", "json", "prompt"),
        error_patterns=(
            ErrorPattern(Remedy.THROTTLE, "rate_limited", "insufficient_quota", (429,)),
        ),
    ),
    "openrouter": Preset(
        base_url="https://openrouter.ai/api/v1",
        base_url_envs=("OPENROUTER_BASE_URL",),
        root_path="/api/v1",
        key_envs=("OPENROUTER_API_KEY",),
        # Otherwise it may choose a route that drops the schema or the tools without a word.
        body={"provider": {"require_parameters": True}},
        price_list="openrouter",
    ),
    "xai": Preset(
        base_url="https://api.x.ai/v1",
        base_url_envs=("XAI_BASE_URL",),
        root_path="/v1",
        key_envs=("XAI_API_KEY",),
        price_list="x-ai",
    ),
    "groq": Preset(
        base_url="https://api.groq.com",
        base_url_envs=("GROQ_BASE_URL",),
        root_path="/openai/v1",
        key_envs=("GROQ_API_KEY",),
        cap_name="max_completion_tokens",
        format_bars_tools=_EVERY_MODEL,
        request_limit_is_daily=True,
        price_list="groq",
    ),
    "ollama": _self_hosted(
        "http://localhost:11434", "OLLAMA_API_KEY", "OLLAMA_BASE_URL", "OLLAMA_HOST"
    ),
    "vllm": _self_hosted("http://localhost:8000", "VLLM_API_KEY", "VLLM_BASE_URL"),
    "llamacpp": _self_hosted("http://localhost:8080", "LLAMA_API_KEY", "LLAMACPP_BASE_URL"),
}


def split_name(name: str) -> tuple[str, str]:
    """The provider, and what the provider calls the model."""
    provider, colon, remote_name = name.partition(":")
    if provider not in PRESETS:
        problem = f"There is no provider '{provider}'" if colon else f"'{name}' names no provider"
        raise UsageError(
            f"{problem}: write the model as 'local' or as PROVIDER:NAME, "
            f"with one of {', '.join(PRESETS)}."
        )
    if not remote_name.strip():
        raise UsageError(f"'{name}' names no model: write it as {provider}:NAME.")
    return provider, remote_name
