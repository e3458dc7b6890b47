"""`tamis schema`."""

import argparse
import json
import re
from typing import Any

from tamis import _native

Json = dict[str, Any]

# A number is read as text where text is wanted.
_TYPES = {
    "text": ["string", "number"],
    "true or false": ["boolean"],
    "a whole number": ["integer"],
    "a number": ["number"],
    "a map": ["object"],
    "a list": ["array"],
}


def choices(parameter: Json) -> list[str]:
    """The words that it takes."""
    return re.findall(r"`([^`]+)`", parameter["takes"])


def _values(parameter: Json) -> Json:
    """Null leaves any parameter unset. Where the catalog names a kind that is unknown here, anything passes."""
    kinds = re.split(", | or (?!false)", re.sub(r"a list of \d+", "a list", parameter["takes"]))
    named = choices(parameter)
    if len(named) == len(kinds):
        return {"enum": [*named, None]}
    if all(kind in _TYPES for kind in kinds):
        return {"type": [*dict.fromkeys(name for kind in kinds for name in _TYPES[kind]), "null"]}
    return {}


def _described(parameter: Json) -> Json:
    if not parameter["meaning"]:
        return {"description": "Accepted, without effect.", "doNotSuggest": True}
    return {"description": parameter["meaning"]}


def _map(parameters: list[Json]) -> Json:
    def one(parameter: Json) -> Json:
        default = {} if parameter["default"] is None else {"default": parameter["default"]}
        return _described(parameter) | _values(parameter) | default

    return {"properties": {it["name"]: one(it) for it in parameters}, "additionalProperties": False}


def _operator(entry: Json) -> Json:
    if entry["by_name"]:
        return {"description": entry["description"], "type": ["object", "null"], **_map(entry["parameters"])}
    # SmartETL's operators also take their arguments by position.
    named = {it["name"]: _described(it) for it in entry["parameters"] if not it["name"].startswith("*")}
    return {"description": entry["description"], "properties": named}


def schema() -> Json:
    catalog = json.loads(_native.catalog())
    entries = (it for it in catalog["entries"] if it["family"] == "operator")
    operators = {name: _operator(it) for it in entries for name in (it["name"], *it["aliases"])}
    recipe = _map(catalog["keys"])
    # Any other name may be a user's operator, or Data-Juicer's.
    step = {"type": ["object", "string"], "properties": operators, "minProperties": 1, "maxProperties": 1}
    recipe["properties"]["process"]["items"] = step
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A Tamis recipe"}
    return head | {"type": "object", "required": ["process"]} | recipe


def main(words: list[str]) -> int:
    about = "Print the JSON Schema of recipes, with which an editor completes and checks them."
    argparse.ArgumentParser(prog="tamis schema", description=about).parse_args(words)
    print(json.dumps(schema(), indent=1))
    return 0
