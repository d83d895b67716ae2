"""The OpenAPI document, from the endpoints' signatures and result types."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from ingester.http.api.v2.endpoint import Endpoint

_ERRORS = {
    "400": "A parameter is missing, unknown or wrong.",
    "401": "No valid token was sent.",
    "403": "The token may read nothing.",
    "404": "What was named does not exist, or is hidden from this reader.",
    "409": "The name is an alias of several datasets.",
    "503": "The query took too long, the server is full, or Postgres or the token's issuer is away.",
}


class Error(msgspec.Struct):
    code: int
    message: str


def document(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    (error, *results), schemas = msgspec.json.schema_components(
        [Error, *(each.result for each in endpoints)], ref_template="#/components/schemas/{name}"
    )
    for each in schemas.values():  # a default is the query's affair: every property is always sent
        each["required"] = list(each["properties"])
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "lineage-ingester",
            "version": version("lineage-ingester"),
            "description": "Read-only. Objects may gain properties. Times are in UTC.",
        },
        "servers": [{"url": "../.."}],  # from this document, so that it holds under a proxy's prefix
        "security": [{"bearer": []}, {}],
        "paths": {
            each.path: {"get": _operation(each, result)}
            for each, result in zip(endpoints, results, strict=True)
        },
        "components": {
            "schemas": schemas,
            "responses": {code: _response(meaning, error) for code, meaning in _ERRORS.items()},
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, result: dict[str, Any]) -> dict[str, Any]:
    return {
        "operationId": endpoint.name,
        "summary": endpoint.description.partition("\n")[0],
        "description": endpoint.description,
        "parameters": [
            {
                "name": name,
                "in": "path" if endpoint.is_in_path(name) else "query",
                "required": each.required,
                "description": each.description,
                "schema": each.schema,
            }
            for name, each in endpoint.parameters.items()
        ],
        "responses": {
            "200": _response("The answer.", result),
            **{code: {"$ref": f"#/components/responses/{code}"} for code in _ERRORS},
        },
    }


def _response(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
