"""The planned days of entry, as they stood on the first night on which a win was possible."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class FrozenPlan:
    start: date
    end: date | None
