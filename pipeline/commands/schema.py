"""`abreport schema`: the config's JSON Schema."""

import json

from pipeline.config.schema import schema


def schema_text() -> str:
    return json.dumps(schema(), indent=1)
