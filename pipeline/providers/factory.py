"""Choosing the kind of endpoint that serves a model."""

from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.scripted import SCRIPTED, ScriptedEndpoint


def open_endpoint(model: Model, *, for_calls: bool = True) -> Endpoint:
    """Create the endpoint that serves a model.

    One that only words and prices requests needs neither a key nor the local runtime.
    """
    if model.name.partition(":")[0] == "local":
        from pipeline.providers.local.embedded import LocalEndpoint

        return LocalEndpoint(model, for_calls=for_calls)
    if model.provider == SCRIPTED:
        return ScriptedEndpoint(model, for_calls=for_calls)
    return Endpoint(model, api_key=None if for_calls else "unused")


def open_encoder(model: Model) -> Endpoint:
    if model.name.partition(":")[0] == "local":
        from pipeline.providers.local.embedded import LocalEncoder

        return LocalEncoder(model)
    from pipeline.providers.encoder import Encoder

    return Encoder(model)
