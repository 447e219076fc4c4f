"""What a job remembers of how a field is grouped."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.options.methods import GroupOptions
from pipeline.options.sections import ModelOptions
from pipeline.providers.http.auth import public_url
from pipeline.store.engine.dialect import DbRow

_NONE = "none"
_REMEMBERED = (
    "name",
    "api_key_env",
    "temperature",
    "strict",
    "max_output_tokens",
    "context_window",
    "price",
)
"""Headers and parameters may hold secrets, and so are not among these."""


@dataclass(frozen=True)
class Settings:
    kind: str
    encoder: Model
    models: list[Model]
    count: int | None

    @classmethod
    def stored(cls, row: DbRow) -> Self:
        kept = row.settings
        return cls(
            row.kind, Model(**kept["encoder"]), [Model(**m) for m in kept["models"]], kept["count"]
        )

    @classmethod
    def usual(cls, field: str) -> Self:
        kind = "names" if field.rpartition(".")[2] in ("name", "names") else "themes"
        return cls(kind, Model("local"), [], None)

    def changed_by(self, options: GroupOptions) -> Self:
        kind, encoder = options.as_ or self.kind, options.encoder or self.encoder
        if kind == "names" and options.groups:
            raise UsageError("--groups is for themes: leave it out, or add --as themes.")
        if isinstance(encoder, str):
            encoder = self.encoder if encoder == self.encoder.name else Model(encoder)
        if options.model in (_NONE, [_NONE]):
            options, models = options.model_copy(update={"model": None}), []
        else:
            models = options.models(self.models) if options.model or self.models else []
        if not (models or _provider(encoder) == "local"):
            [encoder] = options.models([encoder])  # With no model, its settings are the encoder's.
        elif models and _provider(models[0]) == _provider(encoder) and not encoder.base_url:
            shared = {
                name: getattr(models[0], name) for name in ("base_url", "api_key_env", "headers")
            }
            encoder = replace(encoder, **shared)
        elif not models:
            options.warn_if_given(ModelOptions.model_fields, "without --model or --encoder")
        if options.encoder_url:
            if _provider(encoder) == "local":
                raise UsageError("--encoder-url needs the hosted encoder's name in --encoder.")
            encoder = replace(encoder, base_url=options.encoder_url)
        return replace(
            self, kind=kind, encoder=encoder, models=models, count=options.groups or self.count
        )

    def reached_as(self, others: list[Model]) -> Self:
        """A model that a run names too is reached as the run reaches it, with its headers."""
        named = {model.name: model for model in others}
        return replace(self, models=[named.get(model.name, model) for model in self.models])

    @property
    def is_encoder_hosted(self) -> bool:
        return _provider(self.encoder) != "local"

    def to_store(self) -> dict[str, Any]:
        models = [*map(_without_secrets, self.models)]
        return {"encoder": _without_secrets(self.encoder), "models": models, "count": self.count}


def _provider(model: Model) -> str:
    return model.name.partition(":")[0]


def _without_secrets(model: Model) -> dict[str, Any]:
    kept = {name: getattr(model, name) for name in _REMEMBERED}
    kept["price"] = model.price and list(model.price)
    if model.base_url:
        kept["base_url"] = public_url(model.base_url)
    return kept


@dataclass
class Grouped:
    job: str
    field: str
    kind: str
    """`themes` or `names`."""
    values: int = 0
    """The distinct values of the current records."""
    new: int = 0
    waiting: int = 0
    """Values that fit no group yet."""
    groups: int = 0
    moved: int = 0
    """Values that the sheet placed."""
    renamed: int = 0
    calls: int = 0
    cost: float | None = 0
    stopped: str | None = None
    message: str | None = None
