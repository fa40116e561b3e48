"""Alerts for those who maintain the experiments. A warning is sent once, and anything worse on each night it lasts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from pipeline.config import Config
from pipeline.delivery.news import is_owned
from pipeline.delivery.renderer import MessageRenderer, dated
from pipeline.history.store import Store
from pipeline.model.errors import Fault
from pipeline.model.page_names import page_name
from pipeline.model.results import Check, ExperimentResult, Night
from pipeline.text import numbers, verdicts

_NIGHTS_BACK = 7
"""How many nights to search for one on which a problem was absent. A problem that returns counts as new."""

AlertHistory = Mapping[str, date]
"""By problem key, the night on which a reader was last alerted to it."""


@dataclass(frozen=True)
class AlertItem:
    key: str
    """The key is the same on every night that the problem lasts. The ledger stores it, so it holds nothing private."""
    experiment: str | None = None
    is_warning: bool = False


class Alerts:
    """Tonight's problems: those stored with the night, and those that arose while sending it."""

    def __init__(
        self,
        night: Night,
        store: Store,
        renderer: MessageRenderer,
        undelivered: Mapping[str, str],
        only: list[Fault] | None = None,
    ) -> None:
        """`undelivered` gives why each reader got no digest. With `only`, no other fault is reported."""
        self._night, self._store, self._renderer, self._undelivered = night, store, renderer, undelivered
        self._stored_faults = store.faults(night.as_of) if only is None else only
        self._sending_faults = renderer.faults if only is None else []
        """The faults that arose while sending. The renderer keeps appending to this same list."""
        self._stored = _problems(night, self._stored_faults)
        self._earlier = cache(self._night_of)

    @property
    def _all(self) -> list[AlertItem]:
        met = [AlertItem(_fault_key(fault)) for fault in self._sending_faults]
        return [*self._stored, *met, *(AlertItem(_undelivered_key(reader)) for reader in self._undelivered)]

    def is_owed(self, heard: AlertHistory, *, only_news: bool) -> bool:
        untold = [problem for problem in self._all if heard.get(problem.key) != self._night.as_of]
        return any(self._is_new(problem, heard) or not (only_news or problem.is_warning) for problem in untold)

    def letter(self, heard: AlertHistory, base_url: str | None) -> tuple[str, str, dict[str, date]]:
        """Return the alert's subject and text, and the reader's alert history once it is delivered."""
        faults = len(self._sending_faults)
        told = {problem.key for problem in self._all if not problem.is_warning or self._is_new(problem, heard)}
        subject, text = self._render(told, base_url)
        if len(self._sending_faults) > faults:
            # The alert's own template is broken, so the alert is written again to report that too.
            return self.letter(heard, base_url)
        # An experiment without a result had no checks run, so its earlier alerts stay in the history.
        unchecked = tuple(_key(name, "") for name in _without_result(self._night))
        lasting = {problem.key for problem in self._all}
        kept = {key: day for key, day in heard.items() if key in lasting or key.startswith(unchecked)}
        return subject, text, kept | dict.fromkeys(sorted(told), self._night.as_of)

    def _is_new(self, problem: AlertItem, heard: AlertHistory) -> bool:
        """Return whether the reader was never alerted to the problem, or it went away and has returned."""
        if problem.key not in heard or problem.key in map(_undelivered_key, self._undelivered):
            return True
        since = [day for day in self._store.days if heard[problem.key] < day < self._night.as_of]
        return problem in self._stored and any(self._was_away(problem, day) for day in since[-_NIGHTS_BACK:])

    def _was_away(self, problem: AlertItem, day: date) -> bool:
        night, problems = self._earlier(day)
        return night is not None and problem not in problems and problem.experiment not in _without_result(night)

    def _night_of(self, day: date) -> tuple[Night | None, list[AlertItem]]:
        night = self._store.night(day)
        return night, _problems(night, self._store.faults(day)) if night else []

    def _render(self, told: Collection[str], base_url: str | None) -> tuple[str, str]:
        as_of, failed = self._night.as_of, _without_result(self._night)
        faults = list(dict.fromkeys([*self._stored_faults, *self._sending_faults]))
        causes = {fault.experiment: fault for fault in faults if fault.cost == "result" and fault.experiment in failed}
        faults = [fault for fault in faults if fault not in causes.values()]
        troubled = []
        for each in _open(self._night):
            health = tuple(check for check in each.health if any(one.key in told for one in _findings(each, check)))
            if health or each.verdict in ("error", "invalid"):
                reason = causes[each.name].detail if each.name in causes else each.reason
                troubled.append(replace(each, health=health, reason=reason))
        text = self._renderer.render(
            "mail/alert.txt",
            as_of=as_of,
            troubled=troubled,
            undelivered=self._undelivered,
            links={each.name: self._renderer.link(base_url, as_of, page_name(each)) for each in troubled},
        )
        text += self._renderer.render("mail/faults.txt", faults=faults)
        return dated(_subject(troubled, len(faults), len(self._undelivered)), as_of), text


def owners_alerts(night: Night, store: Store, config: Config, renderer: MessageRenderer, owner: str) -> Alerts:
    """Return the config errors in an owner's experiments. Other faults may quote raw data, so owners get none."""
    errors = {each.error for each in config.origin.set_aside} if config.origin else set()
    own = {each.name: each for each in night.experiments if is_owned(each, owner)}
    faults = [fault for fault in store.faults(night.as_of) if fault.experiment in own and fault.detail in errors]
    broken = [own[fault.experiment] for fault in faults if fault.experiment and fault.cost == "result"]
    return Alerts(replace(night, experiments=tuple(broken)), store, renderer, {}, faults)


def _subject(troubled: list[ExperimentResult], faults: int, undelivered: int) -> str:
    broken = [each for each in troubled if each.verdict in ("error", "invalid")]
    repairs = [verdicts.tally(broken)] if broken else []
    if faults:
        repairs.append(numbers.count(faults, "fault"))
    if undelivered:
        repairs.append(f"digest not sent to {numbers.count(undelivered, 'recipient')}")
    warned = [f"{len(troubled) - len(broken)} with a warning"] if len(troubled) > len(broken) else []
    return f"{'Needs repair' if repairs else 'Needs a look'}: {', '.join(repairs + warned)}"


def _open(night: Night) -> list[ExperimentResult]:
    return [each for each in night.experiments if verdicts.state(each) not in ("closed", "upcoming")]


def _without_result(night: Night) -> list[str]:
    return [each.name for each in night.experiments if each.verdict == "error"]


def _problems(night: Night, faults: list[Fault]) -> list[AlertItem]:
    problems = [AlertItem(_fault_key(fault)) for fault in faults if fault.cost != "result"]
    for each in _open(night):
        if each.verdict in ("error", "invalid"):
            problems.append(AlertItem(_key(each.name, each.verdict), each.name))
        problems += [problem for check in each.health for problem in _findings(each, check)]
    return problems


def _findings(experiment: ExperimentResult, check: Check) -> list[AlertItem]:
    """Return a problem per run of bad days, so that a continuing outage keeps its key and a later one gets another."""
    if check.status == "ok":
        return []
    numbered = {day.toordinal() for day in check.bad_days}
    starts = [f" from {day}" for day in check.bad_days if day.toordinal() - 1 not in numbered]
    keys = [_key(experiment.name, f"{check.check} {check.status}{start}") for start in starts or [""]]
    return [AlertItem(key, experiment.name, check.status == "warn") for key in keys]


def _key(experiment: str, what: str) -> str:
    return f"{experiment}: {what}"


def _fault_key(fault: Fault) -> str:
    return f"{fault.cost} fault: {fault.summary}"


def _undelivered_key(reader: str) -> str:
    return f"digest not sent to {reader}"
