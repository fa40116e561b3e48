"""The table of volumes: how many rows the deciding metrics had. It is stored with each night."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Volumes:
    pass
