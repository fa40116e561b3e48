"""abreport schema"""


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from pipeline.commands.schema import schema_text

    print(schema_text())
