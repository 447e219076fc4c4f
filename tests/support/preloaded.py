"""What every `pipeline` process would otherwise import and build for itself before it starts."""

import gc
from importlib import import_module

from typer.main import get_command

from pipeline.cli import app
from pipeline.options import methods
from pipeline.options.keywords import Options

_MODULES = [
    "alembic.command",
    "alembic.config",
    "anyio._backends._asyncio",
    "chardet.detector",
    "genai_prices.data",
    "pipeline.api.pipeline",
    "pipeline.store.engine.pipelining",
    "pytest",  # Each child runs the imports of its parent's main script.
    "sqlalchemy.dialects.sqlite",
    "sqlalchemy.ext.asyncio",
    "tests.support.helpers",
]

gc.disable()
for name in _MODULES:
    import_module(name)
for model in vars(methods).values():
    if isinstance(model, type(Options)):
        model.model_rebuild()
list(get_command(app).commands.values())
gc.freeze()
gc.enable()
