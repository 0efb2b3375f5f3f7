"""The OpenAPI 3.1 description, made from the endpoints' declarations."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from pocketrec_server.web.api.endpoints import Endpoint, Endpoints, Nothing, Shape
from pocketrec_server.web.api.fields import Problem
from pocketrec_shared.sync.events import Json

KEY_HEADER = "Idempotency-Key"
_VARIABLE = re.compile(r"<(?:(\w+)[^:>]*:)?(\w+)>")
_MODE: JsonSchemaMode = "validation"


def describe(sections: Sequence[Endpoints], prefix: str) -> Json:
    endpoints = [(section.tag, endpoint) for section in sections for endpoint in section.declared]
    shapes: list[type[Shape]] = [
        Problem,
        *(each.gives for _, each in endpoints),
        *(each.takes for _, each in endpoints if each.has_body),
    ]
    refs, schemas = models_json_schema(
        [(shape, _MODE) for shape in shapes], ref_template="#/components/schemas/{model}"
    )

    def content(shape: type[Shape]) -> Json:
        return {"content": {"application/json": {"schema": refs[shape, _MODE]}}}

    paths: dict[str, Json] = {
        "/v1/openapi.json": _plain("This description.", "application/json"),
        "/metrics": _plain("Metrics for Prometheus.", "text/plain"),
    }
    for tag, endpoint in endpoints:
        summary, _, more = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
        operation = {
            "operationId": endpoint.handler.__name__,
            "tags": [tag],
            "summary": summary,
            "description": f"{more} {'It needs an admin token.' if endpoint.changes else ''}".strip(),
            "parameters": _parameters(endpoint),
            "responses": {
                str(endpoint.status.value): {"description": endpoint.status.phrase} | content(endpoint.gives),
                "default": {"description": "Refused. Nothing has changed."} | content(Problem),
            },
        }
        if endpoint.has_body and endpoint.takes is not Nothing:
            operation["requestBody"] = content(endpoint.takes)
        paths.setdefault("/v1" + _VARIABLE.sub(r"{\2}", endpoint.path), {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "PocketRec", "version": version("pocketrec")},
        "servers": [{"url": prefix}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _parameters(endpoint: Endpoint) -> list[Json]:
    def parameter(name: str, place: str, required: bool, schema: Any) -> Json:
        return {"name": name, "in": place, "required": required, "schema": schema}

    found = [
        parameter(name, "path", True, {"type": "integer" if kind == "int" else "string"})
        for kind, name in _VARIABLE.findall(endpoint.path)
    ]
    if not endpoint.has_body:
        query = endpoint.takes.model_json_schema()
        required = query.get("required", ())
        found += [parameter(name, "query", name in required, schema) for name, schema in query["properties"].items()]
    elif endpoint.changes and endpoint.method == "POST":
        found.append(parameter(KEY_HEADER, "header", False, {"type": "string"}))
    return found


def _plain(summary: str, media_type: str) -> Json:
    return {"get": {"summary": summary, "responses": {"200": {"description": "OK", "content": {media_type: {}}}}}}
