"""What each model API demands of a request's tools. Each check names where its rule comes from.

    python3 api_rules.py API < tools.json

prints what the API would refuse, and fails if there is anything. The sources:

- openai: `FunctionDefinition` and `FunctionToolParam` in PyPI's `openai` 3.76.
- guide: "Supported schemas" in OpenAI's guide to Structured Outputs.
- genai: `FunctionDeclaration` and `Tool` in PyPI's `google-genai` 3.12.
- reported: the API's own 400 message, as public bug reports quote it.
"""

import json
import re
import sys

STRICT_KEYWORDS = {
    *("type", "description", "title", "enum", "const", "anyOf", "$ref", "$defs"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "format", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}


def subschemas(schema, level=1):
    """The schema and all within it, each with its level of nesting."""
    if not isinstance(schema, dict):
        return
    yield schema, level
    for branch in schema.get("anyOf", []):
        yield from subschemas(branch, level)
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for part in [*schema.get("properties", {}).values(), *inner]:
        yield from subschemas(part, level + 1)


def has_type(schema, kind):
    return schema.get("type") == kind or kind in (schema.get("type") or [])


def numbers(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from numbers(part)
    elif isinstance(value, int | float):
        yield value


def any_api(name, name_pattern, schema):
    if not re.fullmatch(name_pattern, name):
        yield f"the name does not match {name_pattern}"
    if schema.get("type") != "object" or {"anyOf", "oneOf", "allOf"} & schema.keys():
        yield "the root must be an object, and no union"
    # Reported: "int too big to convert" (Anthropic), and "a numeric value in the function
    # parameters is too large" (OpenAI). Neither gives its limit, so this takes a float's.
    if any(abs(number) >= 2**53 for number in numbers(schema)):
        yield "a number is too large"


def keys(schema, pattern):
    for part, _ in subschemas(schema):
        for key in part.get("properties", {}):
            if not re.fullmatch(pattern, key):
                yield f"the property key {key!r} does not match {pattern}"


def anthropic_tool(tool):
    schema = tool["input_schema"]
    # Reported: "name: String should match pattern".
    yield from any_api(tool["name"], r"[a-zA-Z0-9_-]{1,128}", schema)
    # Reported: "Property keys should match pattern".
    yield from keys(schema, r"[a-zA-Z0-9_.-]{1,64}")


def openai_function(function):
    schema = function["parameters"]
    # openai: the name.
    yield from any_api(function["name"], r"[a-zA-Z0-9_-]{1,64}", schema)
    # Reported: "array schema missing items".
    if any(has_type(part, "array") and "items" not in part for part, _ in subschemas(schema)):
        yield "an array has no items"
    if function.get("strict"):
        yield from strict(schema)


def strict(schema):
    """All from the guide."""
    names, choices = [], []
    for part, level in subschemas(schema):
        listed, enum = part.get("properties", {}), part.get("enum", [])
        names += listed
        choices += enum
        if unknown := part.keys() - STRICT_KEYWORDS:
            yield f"strict mode lacks {sorted(unknown)}"
        if not {"type", "anyOf", "$ref"} & part.keys():
            yield "in strict mode every schema needs a type"
        if has_type(part, "object") and part.get("additionalProperties") is not False:
            yield "in strict mode additionalProperties must be false"
        if has_type(part, "object") and set(part.get("required", [])) != listed.keys():
            yield "in strict mode every property must be required"
        if level > 10 and (has_type(part, "object") or has_type(part, "array")):
            yield "it has more than 10 levels"
        if len(enum) > 250 and sum(len(str(choice)) for choice in enum) > 15_000:
            yield "an enum is too long"
    characters = sum(len(str(text)) for text in names + choices)
    if len(names) > 5_000 or len(choices) > 1_000 or characters > 120_000:
        yield "it is too large for strict mode"


def responses_function(function):
    # openai: the field is required.
    if "strict" not in function:
        yield "strict is missing"
    yield from openai_function(function)


def gemini_function(function):
    """All from genai."""
    if "parameters" in function:
        yield "`parameters` takes OpenAPI's subset, and not JSON Schema"
        return
    schema = function["parametersJsonSchema"]
    yield from any_api(function["name"], r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", schema)
    yield from keys(schema, r"[a-zA-Z_][a-zA-Z0-9_]{0,63}")


def problems(api, tools):
    """Why the API would answer 400 to a request with these `tools`."""
    most = None
    if api == "anthropic":
        check, functions = anthropic_tool, [tool for tool in tools if "input_schema" in tool]
    elif api == "chat":
        # Reported: "array too long".
        check, functions, most = openai_function, [tool["function"] for tool in tools], 128
    elif api == "responses":
        inner = [one for tool in tools for one in tool.get("tools", [tool])]
        check, functions = responses_function, [one for one in inner if one["type"] == "function"]
    else:
        # genai: the count.
        declared = [one for tool in tools for one in tool["functionDeclarations"]]
        check, functions, most = gemini_function, declared, 512
    if most and len(functions) > most:
        yield f"there are more than {most} tools"
    for function in functions:
        yield from (f"{function['name']}: {problem}" for problem in check(function))


if __name__ == "__main__":
    sys.exit("\n".join(problems(sys.argv[1], json.load(sys.stdin))) or None)
