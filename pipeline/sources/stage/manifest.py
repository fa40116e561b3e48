"""What the stage holds of a source, and which of the source's parts must be read to bring that up to date.

A column's format is decided on all of a source's rows, so a night must reach the same decision without reading them
all. New parts are typed alone, or beside one old part of each layout. Where they come out typed as the staged rows
are, all rows together would too. Where they do not, the source is staged anew.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pydantic import TypeAdapter

from pipeline.sources.session import Rows
from pipeline.sources.typing.schema import Schema


@dataclass(frozen=True)
class SourceParts:
    """A source as parts that change independently: its files or objects, or the days of a table."""

    versions: Mapping[str, str]
    """A version string for each part, in the source's order. It is empty if a change could go unnoticed."""
    settings: object
    """Everything besides the version that decides which rows a part gives."""
    read: Callable[[Sequence[str]], Rows]
    is_current: Callable[[Sequence[str]], Sequence[bool]]
    """Returns whether each of these parts still has its listed version, after it has been read."""
    is_slow: bool = True
    """Whether reading the parts again would parse text, fetch remote data or open many files."""


@dataclass(frozen=True)
class StagedPart:
    version: str
    number: int
    """The value of the column PART in this part's rows."""
    layout: str
    is_evidence: bool
    """Whether this part's rows were among those from which the formats were inferred."""


@dataclass(frozen=True)
class Manifest:
    settings: str
    """A digest of everything that decides which rows are staged and how. `selection` is one of the columns in use."""
    selection: str
    schema: Schema
    ids: tuple[str, ...]
    parts: dict[str, StagedPart]
    is_divisible: bool
    """Whether each row records its part, so that parts can be replaced one at a time."""
    rows: int = 0
    unsorted_rows: int = 0
    has_older_rows: bool = False
    """Whether the source has rows from before the first day in use, which are not staged."""
    keys_token: str = ""

    def dump(self) -> str:
        return _adapter().dump_json(self).decode()

    @staticmethod
    def parse(text: str) -> "Manifest":
        return _adapter().validate_json(text)

    def unchanged(self, parts: SourceParts) -> dict[str, StagedPart]:
        """Return the staged parts whose version has not changed, in the source's order."""
        staged = ((name, self.parts.get(name), version) for name, version in parts.versions.items())
        return {name: part for name, part, version in staged if part and version and part.version == version}


@dataclass(frozen=True)
class Probe:
    """One attempt at an incremental update: the parts to read, and the staged schema to assume in typing them."""

    names: list[str]
    known: Schema | None = None
    keeps_formats: bool = False
    is_partial: bool = False
    """Whether only new parts are read. They may lack a layout, and the first part, which suggests the decimal mark."""


def probes(manifest: Manifest, parts: SourceParts) -> Iterator[Probe]:
    """Yield the ways to update a source without reading all of it, the cheapest first."""
    unchanged = manifest.unchanged(parts)
    has_evidence = all(name in unchanged for name, part in manifest.parts.items() if part.is_evidence)
    has_faults = any(column.fault for column in manifest.schema.columns)
    if not (manifest.is_divisible and unchanged) or (has_faults and len(unchanged) < len(manifest.parts)):
        return
    first = next(iter(parts.versions))
    starts_alike = first in unchanged and first == next(iter(manifest.parts))
    new = [name for name in parts.versions if name not in unchanged]
    if new and starts_alike:
        yield Probe(new, manifest.schema, has_evidence, is_partial=True)
    samples = {part.layout: name for name, part in reversed(unchanged.items())}
    wanted = {*new, *samples.values()}
    names = [name for name in parts.versions if name in wanted]
    yield Probe(names, manifest.schema if starts_alike else None, has_evidence and starts_alike)


def updated_manifest(
    manifest: Manifest, parts: SourceParts, probe: Probe, rows: Rows, schema: Schema
) -> Manifest | None:
    """Return the manifest with the probe's new parts, or None if its rows are not typed like the staged ones."""
    kept = manifest.unchanged(parts)
    layouts = {part.layout for part in kept.values()} | set(rows.parts.values())
    if not (rows.parts and schema.reads_like(manifest.schema)):
        return None
    if probe.is_partial and layouts != {part.layout for part in manifest.parts.values()}:
        return None
    if not probe.keeps_formats:
        kept = {name: replace(part, is_evidence=name in rows.parts) for name, part in kept.items()}
    added = staged_parts(parts, [name for name in probe.names if name not in kept], rows, first_number(manifest))
    every = kept | {name: replace(part, is_evidence=not probe.keeps_formats) for name, part in added.items()}
    # A fault's message names the first bad value, which is among the staged rows.
    schema = manifest.schema if probe.is_partial else replace(schema, columns=manifest.schema.columns)
    return replace(manifest, schema=schema, parts={name: every[name] for name in parts.versions})


def first_number(manifest: Manifest) -> int:
    """Return the number that the next new part gets."""
    return max(part.number for part in manifest.parts.values()) + 1


def staged_parts(parts: SourceParts, names: Sequence[str], rows: Rows, first: int) -> dict[str, StagedPart]:
    """Record the named parts, numbered from `first`. A part without rows, such as an empty file, gets -1."""
    numbers = {name: number for number, name in enumerate(rows.parts, first)}
    return {
        name: StagedPart(
            parts.versions[name] if is_current else "", numbers.get(name, -1), rows.parts.get(name, ""), True
        )
        for name, is_current in zip(names, parts.is_current(names), strict=True)
    }


@cache
def _adapter() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)
