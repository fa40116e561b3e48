"""Heuristics for the mixed-currency check: which metrics sum unconverted money, and which column has its currency."""

import re
from collections.abc import Iterable

from pipeline.config.metric import Metric
from pipeline.config.project import Config
from pipeline.model.kinds import KINDS

NESTED_CURRENCY_KEYS = ("currency", "Currency", "currency_code", "currencyCode", "$currency")
"""The keys under which analytics tools put the currency beside an amount in an event's properties."""

_CURRENCY = {"currency", "ccy", "währung", "waehrung", "devise", "moneda", "moeda", "valuta", "waluta", "币种", "通貨"}
_CODE = {"code", "iso", "id"}
_MONEY = {"amount", "revenue", "price", "spend", "sales", "cost", "profit", "gmv", "subtotal"}
_SALE = {"order", "transaction", "payment", "purchase", "billing", "local", "original"}
_CODES = "usd eur gbp chf jpy cny cad aud nzd inr brl mxn sek nok dkk pln czk sgd hkd krw zar"
_CONVERTED = {*_CODES.split(), "dollars", "euros", "converted", "reporting", "home"}


def unconverted_amounts(config: Config, metric: str) -> list[Metric]:
    """Return the metric's parts that look like money, and whose `value` and `where` mention no currency."""
    found = []
    for place, part in enumerate(config.parts(metric)):
        if part.value and KINDS[part.kind].value_type == "numbers":
            shown_in = part.currency or (config.metrics[metric].currency if place == 0 else None)
            words = _words(part.value)
            is_money = shown_in or words & _MONEY or words - _SALE == {"total"}
            is_converted = words & (_CONVERTED | _words(shown_in or ""))
            if is_money and not is_converted and not (words | _words(part.where or "")) & _CURRENCY:
                found.append(part)
    return found


def names_a_currency(column: str) -> bool:
    return bool(_words(column) & _CURRENCY)


def currency_column(amount: str, columns: Iterable[str]) -> str | None:
    """The column that holds the currency of the column `amount`.

    `refund_currency` is that of `refund_amount` alone, and a user's `preferred_currency` is that of no amount.
    """
    own = _words(amount)
    qualifiers = {column: _words(column) - _CURRENCY - _CODE for column in sorted(columns) if names_a_currency(column)}
    fitting = [column for column, words in qualifiers.items() if words <= own | _SALE | _MONEY]
    return min(fitting, key=lambda column: (-len(qualifiers[column] & own), len(qualifiers[column])), default=None)


def _words(sql: str) -> set[str]:
    """Return the lower-case words of the identifiers in some SQL, leaving out string literals."""
    names = re.sub(r"'[^']*'", " ", sql)
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names).casefold()))
