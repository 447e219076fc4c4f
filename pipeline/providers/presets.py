"""What is known about each provider, as data."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pipeline.contract.dialects import subsets
from pipeline.contract.dialects.subsets import Dialect
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.messages import STRATEGIES, Strategy
from pipeline.providers.response import ErrorPattern, Remedy

_EVERY_MODEL = ".*"
_GPT_FROM_5_6 = r".*\bgpt-(5[.-][6-9]\b|5\.\d\d|[6-9])"
_OPENAI_CACHE = {r"(ft:|.*openai[./])?(gpt-[4-9]|o\d)": 1024}
_CLAUDE_CACHE = {
    r".*claude-(haiku-4[.-]5|opus-4[.-][56])": 4096,
    r".*claude-opus-4[.-]7": 2048,
    r".*claude-(sonnet-5(?![.-]\d\b)|(sonnet|opus)-4)": 1024,
    r".*claude-[a-z]+-5": 512,
}
_GEMINI_CACHE = {r".*gemini-(3\.[5-9]|[4-9])": 4096}


class BatchLimits(NamedTuple):
    max_requests: int
    max_bytes: int


@dataclass(frozen=True, kw_only=True)
class Preset:
    """One provider's address, key, wire format and quirks."""

    wire: Literal["openai", "responses", "anthropic", "gemini"] = "openai"
    base_url: str | None
    base_url_envs: tuple[str, ...] = ()
    root_path: str = ""
    """Added to an address that has no path."""
    blanks: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The variables that fill each `{blank}` in the address and the path."""
    key_envs: tuple[str, ...]
    key_header: str = "Authorization"
    key_needed: Literal["always", "at_home", "never", "or_google"] = "always"
    """`at_home`: only at the provider's own address. `or_google`: else Google's credentials."""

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
    has_responses: bool = False
    """The Responses API may stand beside Chat Completions, for what that refuses."""
    breakpoint_models: str | None = None
    """A pattern for the models whose cache has to be told where the shared prefix ends."""
    has_claudes_cache: bool = False
    """The breakpoint is Anthropic's `cache_control`, though the wire is OpenAI's."""
    min_cached_tokens: dict[str, int] = field(default_factory=dict)
    """The shortest prefix that is cached, by the first pattern that fits the model."""
    variants: dict[str, "Preset"] = field(default_factory=dict)
    """The presets of models that are reached in another way, by pattern."""

    error_patterns: tuple[ErrorPattern, ...] = ()
    """Errors that mean something else here; tried before the common ones."""
    context_window: int | None = None
    """Assumed where the server cuts a longer prompt in silence."""
    request_limit_is_daily: bool = False
    quota_counts_cap: bool = False
    price_list: str | None = None
    """The provider's id in genai-prices."""
    has_cheaper_flex: bool = True
    tier_header: str | None = None
    """The header that names the service tier, where the body may not."""
    batches: BatchLimits | None = None
    """Set where there is a batch API, in the protocol that goes with the wire."""
    has_batch_deployments: bool = False
    """A model that takes batches refuses every live call."""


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


_OPENAI = Preset(
    base_url="https://api.openai.com/v1",
    base_url_envs=("OPENAI_BASE_URL",),
    key_envs=("OPENAI_API_KEY",),
    key_needed="at_home",
    dialect=subsets.OPENAI,
    strict_tools=True,
    cap_name="max_completion_tokens",
    parses_arguments=False,
    has_responses=True,
    breakpoint_models=_GPT_FROM_5_6,
    min_cached_tokens=_OPENAI_CACHE,
    price_list="openai",
    batches=BatchLimits(50_000, 200_000_000),
)
_ANTHROPIC = Preset(
    wire="anthropic",
    base_url="https://api.anthropic.com",
    base_url_envs=("ANTHROPIC_BASE_URL",),
    key_envs=("ANTHROPIC_API_KEY",),
    key_header="x-api-key",
    strategies=("native", "tool", "prompt"),
    dialect=subsets.ANTHROPIC,
    strict_tools=True,
    unforceable_models=r".*claude-((opus|sonnet)-5-5|(fable|mythos)-5-[12])\b",
    min_cached_tokens=_CLAUDE_CACHE,
    price_list="anthropic",
    batches=BatchLimits(100_000, 256_000_000),
)
_GEMINI = Preset(
    wire="gemini",
    base_url="https://generativelanguage.googleapis.com",
    base_url_envs=("GOOGLE_GEMINI_BASE_URL",),
    key_envs=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    key_header="x-goog-api-key",
    dialect=subsets.GEMINI,
    cap_name="maxOutputTokens",
    format_bars_tools=r"(models/)?gemini-[12]\.",
    min_cached_tokens=_GEMINI_CACHE,
    price_list="google",
    batches=BatchLimits(10_000, 20_000_000),
)
_BEDROCK = Preset(
    base_url="https://bedrock-mantle.{region}.api.aws",
    base_url_envs=("AWS_BEDROCK_BASE_URL",),
    root_path="/v1",
    blanks={"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
    key_envs=("AWS_BEARER_TOKEN_BEDROCK",),
    price_list="aws",
)
_BEDROCK_CLAUDE = replace(
    _ANTHROPIC,
    base_url=_BEDROCK.base_url,
    base_url_envs=("ANTHROPIC_BEDROCK_MANTLE_BASE_URL",),
    root_path="/anthropic",
    blanks=_BEDROCK.blanks,
    key_envs=_BEDROCK.key_envs,
    key_header="Authorization",
    price_list="aws",
    batches=None,
)
_BEDROCK_GPT = replace(
    _BEDROCK,
    root_path="/openai/v1",
    cap_name="max_completion_tokens",
    has_responses=True,
    breakpoint_models=_GPT_FROM_5_6,
    min_cached_tokens=_OPENAI_CACHE,
)
_OPENROUTER = Preset(
    base_url="https://openrouter.ai/api/v1",
    base_url_envs=("OPENROUTER_BASE_URL",),
    root_path="/api/v1",
    key_envs=("OPENROUTER_API_KEY",),
    # Otherwise it may choose a route that drops the schema or the tools without a word.
    body={"provider": {"require_parameters": True}},
    breakpoint_models=_GPT_FROM_5_6,
    min_cached_tokens=_OPENAI_CACHE | _CLAUDE_CACHE,
    price_list="openrouter",
)
_OPENROUTER_CLAUDE = replace(_OPENROUTER, breakpoint_models=_EVERY_MODEL, has_claudes_cache=True)
_GLM = Preset(
    base_url="https://api.z.ai",
    base_url_envs=("ZAI_BASE_URL",),
    root_path="/api/paas/v4",
    key_envs=("ZAI_API_KEY", "GLM_API_KEY", "ZHIPUAI_API_KEY"),
    strategies=("json", "tool", "prompt"),
    unforceable_models=_EVERY_MODEL,
    format_bars_tools=_EVERY_MODEL,
    error_patterns=(
        ErrorPattern(Remedy.STOP, "no_credit", r"^1113\b"),
        ErrorPattern(Remedy.STOP, "unknown_model", r"^1211\b"),
        ErrorPattern(Remedy.SHORTEN, "too_long", r"^1261\b"),
        ErrorPattern(Remedy.FAIL, "content_filtered", r"^1301\b"),
    ),
    price_list="zai",
)

PRESETS = {
    "openai": _OPENAI,
    "openai-responses": replace(_OPENAI, wire="responses", has_responses=False),
    "anthropic": _ANTHROPIC,
    "gemini": _GEMINI,
    "azure": replace(
        _OPENAI,
        base_url=None,
        base_url_envs=("AZURE_OPENAI_ENDPOINT",),
        root_path="/openai/v1",
        key_envs=("AZURE_OPENAI_API_KEY",),
        key_header="api-key",
        key_needed="always",
        dialect=subsets.AZURE,
        quota_counts_cap=True,
        price_list="azure",
        batches=BatchLimits(100_000, 200_000_000),
        has_batch_deployments=True,
    ),
    "vertex": replace(
        _GEMINI,
        base_url="https://{location}-aiplatform.googleapis.com",
        base_url_envs=("GOOGLE_VERTEX_BASE_URL",),
        root_path="/v1beta1/projects/{project}/locations/{location}/publishers/google",
        blanks={"project": ("GOOGLE_CLOUD_PROJECT",), "location": ("GOOGLE_CLOUD_LOCATION",)},
        key_envs=("GOOGLE_OAUTH_ACCESS_TOKEN",),
        key_header="Authorization",
        key_needed="or_google",
        tier_header="X-Vertex-AI-LLM-Shared-Request-Type",
        batches=None,
    ),
    "bedrock": replace(
        _BEDROCK, variants={r".*claude": _BEDROCK_CLAUDE, r".*\bgpt-\d": _BEDROCK_GPT}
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
        batches=BatchLimits(50_000, 500_000_000),
    ),
    "openrouter": replace(_OPENROUTER, variants={r".*claude": _OPENROUTER_CLAUDE}),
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
        has_cheaper_flex=False,
        batches=BatchLimits(50_000, 100_000_000),
    ),
    "mistral": Preset(
        base_url="https://api.mistral.ai",
        base_url_envs=("MISTRAL_BASE_URL",),
        root_path="/v1",
        key_envs=("MISTRAL_API_KEY",),
        format_bars_tools=_EVERY_MODEL,
        price_list="mistral",
    ),
    "kimi": Preset(
        base_url="https://api.moonshot.ai",
        base_url_envs=("MOONSHOT_BASE_URL",),
        root_path="/v1",
        key_envs=("MOONSHOT_API_KEY", "KIMI_API_KEY"),
        format_bars_tools=_EVERY_MODEL,
        error_patterns=(ErrorPattern(Remedy.STOP, "no_credit", "exceeded_current_quota_error"),),
        price_list="moonshotai",
    ),
    "glm": _GLM,
    "zhipu": replace(
        _GLM,
        base_url="https://open.bigmodel.cn",
        base_url_envs=("ZHIPUAI_BASE_URL",),
        key_envs=("ZHIPUAI_API_KEY",),
        price_list="zhipuai",
    ),
    "doubao": Preset(
        base_url="https://ark.cn-beijing.volces.com",
        base_url_envs=("ARK_BASE_URL",),
        root_path="/api/v3",
        key_envs=("ARK_API_KEY", "DOUBAO_API_KEY"),
        format_bars_tools=_EVERY_MODEL,
        error_patterns=(
            ErrorPattern(Remedy.STOP, "no_credit", "accountoverdue"),
            ErrorPattern(Remedy.FAIL, "content_filtered", "sensitivecontentdetected"),
        ),
    ),
    "ollama": replace(
        _self_hosted("http://localhost:11434", "OLLAMA_API_KEY", "OLLAMA_BASE_URL", "OLLAMA_HOST"),
        context_window=4096,
    ),
    "vllm": _self_hosted("http://localhost:8000", "VLLM_API_KEY", "VLLM_BASE_URL"),
    "llamacpp": _self_hosted("http://localhost:8080", "LLAMA_API_KEY", "LLAMACPP_BASE_URL"),
}


def preset_for(provider: str, remote_name: str) -> Preset:
    preset = PRESETS[provider]
    variants = preset.variants.items()
    return next((each for models, each in variants if re.match(models, remote_name)), preset)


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
