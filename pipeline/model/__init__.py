"""The types that the layers hand to each other: tables, aggregates, results, metric kinds and errors."""
