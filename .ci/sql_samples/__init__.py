"""Sample values with which sqlfluff fills in sql/. Each module or name here is the template variable of that name."""

from pipeline.sql_rendering import FILTERS, FUNCTIONS

from .aggregation import SAMPLES

globals().update(SAMPLES | FUNCTIONS, SQLFLUFF_JINJA_FILTERS=FILTERS)
