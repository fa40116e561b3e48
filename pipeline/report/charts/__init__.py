"""The charts of an experiment's page, each built as a `Figure`, and the geometry of plots and interval bars."""
