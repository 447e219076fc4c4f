"""A model and its settings, as a user names them."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from pipeline.errors import UsageError


@dataclass(frozen=True)
class Model:
    """One model to call. Where the defaults will do, the name alone can stand in for it."""

    name: str
    """`PROVIDER:NAME`, or `local`."""
    _: KW_ONLY
    base_url: str | None = field(default=None, repr=False)
    """Replaces the provider's address, spelled as that vendor's SDK spells it."""
    api_key_env: str | None = None
    """The environment variable that holds the key, if not the provider's usual one.

    An empty name keeps the usual key from being sent.
    """
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    params: Mapping[str, Any] = field(default_factory=dict)
    """Extra members of the request's body."""
    temperature: float | None = None
    strict: bool | None = None
    """Whether the provider enforces the schema. By default, whenever the schema allows."""
    max_output_tokens: int | None = None
    context_window: int | None = None
    """In tokens. Documents are cut to fit it."""
    price: tuple[float, float] | None = None
    """Dollars for a million input tokens and for a million output tokens."""

    @property
    def provider(self) -> str:
        """Who serves it. OpenAI's two APIs are one provider."""
        return self.name.partition(":")[0].removesuffix("-responses")

    def beside(self, others: Iterable["Model"]) -> "Model":
        """This model at the address that one of the same provider has, unless it has its own."""
        for other in others:
            if other.provider == self.provider and other.base_url and not self.base_url:
                key_env, headers = (
                    self.api_key_env or other.api_key_env,
                    {**other.headers, **self.headers},
                )
                return replace(self, base_url=other.base_url, api_key_env=key_env, headers=headers)
        return self

    def __post_init__(self) -> None:
        for setting in ("max_output_tokens", "context_window"):
            value = getattr(self, setting)
            if value is not None and value < 1:
                raise UsageError(f"{setting} must be at least 1, not {value}.")
        if self.price is not None and not (
            len(self.price) == 2 and all(dollars >= 0 for dollars in self.price)
        ):
            raise UsageError(
                "A price is two numbers, dollars for a million input and output tokens: "
                "write it as in --price 0.15,0.60."
            )
