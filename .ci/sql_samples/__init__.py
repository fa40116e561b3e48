"""Sample values with which sqlfluff fills in sql/. Each module here is the template variable of its name."""

from pipeline.engine.statements import FILTERS as SQLFLUFF_JINJA_FILTERS

__all__ = ["SQLFLUFF_JINJA_FILTERS"]
