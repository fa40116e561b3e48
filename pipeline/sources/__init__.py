"""From a [sources.NAME] table to a typed view: `opening.Sources` is the way in, and `table.Table` what comes out."""
