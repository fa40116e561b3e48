"""The JSON Schema of abreport.toml, with which editors complete and check it."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pipeline.config.project import Config


def descriptions(table: type) -> dict[str, str]:
    """Return each field's docstring. pydantic's `use_attribute_docstrings` would parse them at every start-up."""
    (definition,) = ast.parse(inspect.getsource(table)).body
    described = {}
    for statements in pairwise(ast.iter_child_nodes(definition)):
        match statements:
            case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(docstring))):
                described[key] = inspect.cleandoc(docstring)
    return described


class _ForToml(GenerateJsonSchema):
    """Generates a schema without null, which TOML lacks, and with the fields' docstrings as descriptions."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        has_default = schema.get("default") not in (None, ())
        return super().default_schema(schema) if has_default else self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        table = super().model_schema(schema)
        for key, description in descriptions(schema["cls"]).items():
            table["properties"][schema["cls"].model_fields[key].alias or key]["description"] = description
        return table

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def schema() -> dict[str, Any]:
    generated = Config.model_json_schema(schema_generator=_ForToml)
    any_keys = {key: value for key, value in generated["$defs"]["Experiment"].items() if key != "required"}
    # [defaults] can supply any key, so the schema requires none. Loading takes that table out before validation.
    generated["$defs"]["Experiment"] = any_keys
    generated["properties"]["defaults"] = {
        "$ref": "#/$defs/Experiment",
        "description": "Keys that an experiment has unless it sets its own. In an included file, for that file alone.",
    }
    return {"$schema": _ForToml.schema_dialect, **generated, "title": "abreport.toml"}


def table_at(key: tuple[str | int, ...]) -> dict[str, Any]:
    """Return the schema of the table at a key path."""
    node = schema()
    for part in key:
        node = node.get("properties", {}).get(part) or node.get("additionalProperties") or node.get("items", {})
        if "$ref" in node:
            node = schema()["$defs"][node["$ref"].rpartition("/")[2]]
    return node
