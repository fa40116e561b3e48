"""`Store` reads and saves the nights in the output folder. A night is read only when it is needed."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from pathlib import Path

from pipeline.config import Config
from pipeline.history import outline, results_file
from pipeline.history.disk import Disk, hold
from pipeline.history.upgrading import Upgrader
from pipeline.model import results_json
from pipeline.model.errors import DataError, Fault
from pipeline.model.results import FORMAT, Dated, ExperimentResult, Night, Verdict

log = logging.getLogger("abreport")


def location(config: Config, out: str | Path | None) -> Path:
    return config.folder / "reports" if out is None else Path(out).expanduser().absolute()


def dated_folders(parent: Path) -> list[date]:
    """Return the days that have a folder in `parent`, oldest first."""
    days = []
    for path in parent.glob("*/"):
        with suppress(ValueError):
            if re.fullmatch(r"\d{4}-\d\d-\d\d", path.name):
                days.append(date.fromisoformat(path.name))
    return sorted(days)


class Store:
    def __init__(self, disk: Disk, config: Config | None = None) -> None:
        self.disk = disk
        self.days = dated_folders(disk.root)
        self._outlines: dict[date, outline.Outline | None] = {}
        self._damaged: set[date] = set()
        self._saved: Night | None = None
        self.night = lru_cache(maxsize=8)(self._night)
        self._upgrader = Upgrader(config, lambda: self.days, self.night)

    def folder(self, day: date) -> Path:
        return self.disk.root / day.isoformat()

    def read(self, day: date) -> Night:
        """Return a night as it was stored, or raise a DataError that says what is wrong with it."""
        path = self.folder(day) / results_file.FILE
        mend = f"Restore it, or make it anew with `abreport run --as-of {day}`."
        try:
            with suppress(ValueError):
                night = results_file.read(self.folder(day))
                if night.format <= FORMAT and night.as_of == day:
                    return night
        except OSError as error:
            raise DataError(f"Cannot read {path}: {error.strerror}. {mend}") from None
        with suppress(OSError, ValueError, TypeError, KeyError):
            if (stored_format := json.loads(path.read_bytes())["format"]) > FORMAT:
                raise DataError(
                    f"{path} has format {stored_format}, and this release reads up to {FORMAT}. Upgrade abreport."
                )
        raise DataError(f"{path} is damaged: it does not hold the results of {day}. {mend}")

    def _night(self, day: date) -> Night | None:
        """Return a stored night. One that cannot be read is logged once, and is treated as never run."""
        if self._saved and self._saved.as_of == day:
            return self._saved
        if day in self.days and day not in self._damaged:
            try:
                return self.read(day)
            except DataError as error:
                log.warning("%s Until then that night is passed over.", error)
                self._damaged.add(day)
        return None

    def _outline(self, day: date) -> outline.Outline | None:
        if day not in self._outlines:
            index, path = outline.read(self.folder(day)), self.folder(day) / results_file.FILE
            if not (index and _size(path) == index.size):
                night = self.night(day)
                index = outline.of(night) if night else None
            self._outlines[day] = index
        return None if day in self._damaged else self._outlines[day]

    def names(self, day: date) -> list[str]:
        """Return the names of a stored night's experiments."""
        index = self._outline(day)
        return list(index.experiments) if index else []

    def result(self, day: date, name: str) -> ExperimentResult | None:
        """Return one experiment of a stored night, upgraded to the current release."""
        night = self.night(day)
        stored = next((each for each in night.experiments if each.name == name), None) if night else None
        return stored and self._upgrader.result(day, stored)

    def results(self, day: date) -> list[ExperimentResult]:
        """Return all experiments of a stored night, upgraded. Raise DataError if the night is damaged."""
        return [self._upgrader.result(day, each) for each in (self.night(day) or self.read(day)).experiments]

    def earlier(
        self, name: str, day: date, *, errors: bool = True, carried: bool = True, invalid: bool = True
    ) -> Dated | None:
        """Return the experiment's latest night and result before `day`. A false flag skips results of that kind."""
        allowed: dict[Verdict | None, bool] = {"error": errors, "invalid": invalid}
        for before in reversed(self.days):
            if before < day and (index := self._outline(before)) and name in index.experiments:
                entry = index.experiments[name]
                is_allowed = allowed.get(entry.verdict, True) and (carried or not entry.carried)
                if is_allowed and (result := self.result(before, name)):
                    return before, result
        return None

    def faults(self, day: date) -> list[Fault]:
        """Return the faults of the night's last run. The list is also empty if their file is missing or unreadable."""
        try:
            return [Fault(**fault) for fault in json.loads(self._faults_file(day).read_bytes())]
        except (OSError, ValueError, TypeError):
            return []

    def save_faults(self, day: date, faults: Sequence[Fault]) -> None:
        if faults:
            self.disk.put_file(self._faults_file(day), results_json.dump(faults), private=True)
        else:
            self.disk.remove_file(self._faults_file(day))

    def _faults_file(self, day: date) -> Path:
        return self.disk.private / "faults" / f"{day}.json"

    def overview(self) -> list[Night]:
        """Return every night for the archive, oldest first, without carried copies.

        An experiment's last report is a light copy, and its earlier reports hold only their verdicts.
        """
        latest: dict[str, ExperimentResult] = {}
        placed: set[str] = set()
        nights = []
        bare: dict[object, ExperimentResult] = {}

        def earlier_report(name: str, day: date, entry: outline.NightEntry) -> ExperimentResult:
            """Most nights repeat another night's status, so equal reports share one object."""
            is_upcoming = day < (latest[name].start or date.min)
            if (key := (name, entry, is_upcoming)) not in bare:
                bare[key] = _bare(latest[name], entry, is_upcoming=is_upcoming)
            return bare[key]

        for day in reversed(self.days):
            if index := self._outline(day):
                latest |= self._listed(day, index.experiments.keys() - latest.keys())
                experiments = [
                    earlier_report(name, day, entry) if name in placed else _last_report(latest[name], entry)
                    for name, entry in index.experiments.items()
                    if name in latest and not entry.carried
                ]
                placed.update(experiment.name for experiment in experiments)
                nights.append(Night(as_of=day, experiments=tuple(experiments)))
        return nights[::-1]

    def actions(self) -> dict[tuple[date, str], str]:
        """Return the digest's headline for each night and experiment."""
        outlines = {day: index.experiments for day in self.days if (index := self._outline(day))}
        return {(day, name): entry.action for day in outlines for name, entry in outlines[day].items() if entry.action}

    def _listed(self, day: date, names: set[str]) -> dict[str, ExperimentResult]:
        night = self.night(day) if names else None
        return {
            each.name: self._upgrader.listed(day, each)
            for each in (night.experiments if night else ())
            if each.name in names
        }

    def save(self, night: Night, pages: Mapping[str, bytes], actions: Mapping[str, str] = {}) -> None:
        day = night.as_of
        stored = results_file.dump(night)
        index, files = outline.of(night, len(stored[results_file.FILE]), actions), {**pages, **stored}
        files[outline.FILE] = outline.dump(index, files)
        self.disk.put_folder(day.isoformat(), files, outline.files(self.folder(day)))
        self.days = sorted({*self.days, day})
        self._outlines[day] = index
        self._damaged.discard(day)
        self.night.cache_clear()
        # The next night and the archive need this night, so it is kept in memory.
        self._saved = night


def _last_report(latest: ExperimentResult, entry: outline.NightEntry) -> ExperimentResult:
    return replace(latest, carried=False, definition_changed=entry.definition_changed)


def _bare(latest: ExperimentResult, entry: outline.NightEntry, *, is_upcoming: bool) -> ExperimentResult:
    """Build a result that holds only a night's verdict. Its `as_of` says only whether the night was before `start`."""
    return ExperimentResult(
        name=latest.name,
        title=latest.title,
        verdict=entry.verdict,
        winner=entry.winner,
        out=entry.out,
        definition_changed=entry.definition_changed,
        reason="",
        as_of=date.min if is_upcoming else None,
        start=latest.start,
        control=latest.control,
        titles=latest.titles,
        holdout=latest.holdout,
        decision=latest.decision if entry.closed else None,
    )


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


@contextmanager
def open_store(config: Config, out: str | Path | None) -> Iterator[Store]:
    with hold(location(config, out)) as disk:
        yield Store(disk, config)


def read_store(config: Config, out: str | Path | None = None) -> Store:
    """Open the stored nights for reading. Nights are written atomically, so no lock is taken and no run must wait."""
    return Store(Disk(location(config, out)), config)
