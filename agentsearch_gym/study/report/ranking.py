"""The order of the algorithms in one stage, each at its best setting, with those that are level in one place."""

from collections.abc import Sequence
from functools import cached_property

from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.stages import GAME_TIME, SPL, Stage
from agentsearch_gym.study.statistics import BETTER


class Ranking:
    """The order of some of a stage's entries, by default of all.

    Attributes:
        ordered: The entries that have a score, the best first. A bound is no rank, so those go last.
        best: Of those, each algorithm's best. If there is only one algorithm, its settings are ranked instead.
    """

    def __init__(self, stage: Stage, field: Sequence[Entry] | None = None) -> None:
        self.stage = stage
        scored = [each for each in (stage.entries if field is None else field) if stage.score(each)]
        self.ordered = sorted(scored, key=self._order)
        by_algorithm: dict[str, Entry] = {}
        for each in sorted(self.ordered, key=self._preference):
            by_algorithm.setdefault(each.series.algorithm, each)
        chosen = by_algorithm.values() if len(by_algorithm) > 1 else self.ordered
        self.best = [each for each in self.ordered if each in chosen]

    @cached_property
    def planners(self) -> list[Entry]:
        """Those set aside. Unless time is counted, an agent that is not real-time can walk less by thinking more."""
        planners = [each for each in self.best if each.series.real_time is False]
        if self.stage.measure is GAME_TIME or len(self.best) - len(planners) < 2:
            return []
        return planners

    @property
    def field(self) -> list[Entry]:
        return [each for each in self.best if each not in self.planners]

    @property
    def is_tested(self) -> bool:
        """Whether there are several agents, and enough independent problems to tell them apart."""
        return len(self.field) > 1 and all(each.sample(each.optima).has_interval for each in self.field)

    @cached_property
    def places(self) -> list[list[Entry]]:
        """Each place holds the best entry that is left, and then those that it does not clearly beat."""
        left = [each for each in self.field if self._is_exact(each)] if self.is_tested else []
        places = []
        while left:
            head, *rest = left
            left = [each for each in rest if self.beats(head, each)]
            places.append([head, *(each for each in rest if each not in left)])
        return places

    def place_of(self, entry: Entry) -> int | None:
        return next((number for number, level in enumerate(self.places, 1) if entry in level), None)

    @property
    def open_rivals(self) -> list[Entry]:
        """Those that the best does not clearly beat, but that have no place since some runs did not finish."""
        if not self.places:
            return []
        return [each for each in self.field if not self._is_exact(each) and not self.beats(self.places[0][0], each)]

    def beats(self, one: Entry, other: Entry) -> bool:
        return self.stage.judge(one, other).verdict == BETTER

    def _is_exact(self, entry: Entry) -> bool:
        score = self.stage.score(entry)
        return score is not None and not score.bound and bool(entry.ended.all())

    def _order(self, entry: Entry) -> tuple[bool, bool, float]:
        score = self.stage.score(entry)
        return self._lacks_runs(entry), bool(score and score.bound), self._badness(entry)

    def _preference(self, entry: Entry) -> tuple[bool, bool, float]:
        """Put an algorithm's settings in order.

        It is quicker to converge on a longer path, so such a setting counts only if there is no other. A setting that
        has only a bound does count: if that is the lowest, the algorithm's best is not known.
        """
        return self._lacks_runs(entry), bool(self.stage.longer(entry)), self._badness(entry)

    def _lacks_runs(self, entry: Entry) -> bool:
        return self.stage.measure is not SPL and bool(entry.missing_runs)

    def _badness(self, entry: Entry) -> float:
        score = self.stage.score(entry)
        assert score is not None
        return -score.value if self.stage.measure is SPL else score.value
