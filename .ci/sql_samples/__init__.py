"""Sample values with which sqlfluff fills in sql/. Each module or name here is the template variable of that name."""

from pipeline.sql_rendering import FILTERS, numbered

from .aggregation import SAMPLES

globals().update(SAMPLES, numbered=numbered, SQLFLUFF_JINJA_FILTERS=FILTERS)
