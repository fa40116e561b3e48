"""The charts of an experiment's page: a module a chart, each giving a Figure."""
