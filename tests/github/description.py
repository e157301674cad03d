"""Holding the fake GitHub, and the gate's requests, to GitHub's published REST description."""

import json
import re
from functools import cache

from tests.helpers import RIG

PATH = RIG / "package/generated/api.github.com.json"
_TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}


@cache
def _description():
    return json.loads(PATH.read_bytes())


def _resolved(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = _description()["components"][kind][name]
    return node


def _fits(value, schema):
    """The fake sends only the fields that matter, so each must be declared, with its type."""
    schema = _resolved(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return any(_fits(value, choice) for choice in choices)
    if value is None:
        return schema.get("nullable", False)
    if not isinstance(value, _TYPES[schema.get("type", "object")]):
        return False
    if isinstance(value, list):
        return all(_fits(item, schema["items"]) for item in value)
    if isinstance(value, dict):
        declared = schema.get("properties", {})
        return all(key in declared and _fits(item, declared[key]) for key, item in value.items())
    return True


def check(exchange):
    if exchange.path == "/graphql":
        return
    paths, method = _description()["paths"], exchange.method.lower()
    patterns = {
        re.sub(r"\{\w+\}", "[^/]+", path.replace("{path}", ".+")): path
        for path in paths
        if method in paths[path]
    }
    matching = [path for pattern, path in patterns.items() if re.fullmatch(pattern, exchange.path)]
    assert matching, exchange
    operation = paths[min(matching, key=lambda path: path.count("{"))][method]
    assert set(exchange.query) <= {
        _resolved(each)["name"] for each in operation.get("parameters", ())
    }, exchange
    if exchange.body:
        assert _fits(
            exchange.body, operation["requestBody"]["content"]["application/json"]["schema"]
        )
    if exchange.status < 400:  # the description leaves many errors out
        response = _resolved(operation["responses"][str(exchange.status)])
        if exchange.answer is not None:
            assert _fits(exchange.answer, response["content"]["application/json"]["schema"]), (
                exchange
            )
