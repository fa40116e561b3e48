import json


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from pipeline.config.schema import schema

    print(json.dumps(schema(), indent=1))
