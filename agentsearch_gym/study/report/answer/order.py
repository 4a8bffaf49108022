"""The answer where no agent is the user's own: the order of the algorithms."""

import statistics
from collections import Counter
from collections.abc import Sequence

from agentsearch_gym.core.digits import written
from agentsearch_gym.study.document.table import Cell, Column, Name, Row, Table, Tagged
from agentsearch_gym.study.report import layout, names
from agentsearch_gym.study.report.answer import phrases
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.names import capitalised, listed
from agentsearch_gym.study.report.ranking import Ranking
from agentsearch_gym.study.report.results import Results, Round
from agentsearch_gym.study.report.stages import SPL, Stage
from agentsearch_gym.study.statistics import Estimate
from agentsearch_gym.study.store.stored import Series

MOST_ROUNDS = 6
MOST_AGENTS = 12
"""With more agents than this, only each algorithm's best setting is shown, under the algorithm's name."""

_MOST_NAMED = 3


def sentences(results: Results) -> list[str]:
    rounds = results.rounds(results.headlines)
    rankings = [Ranking(each.stage) for each in rounds]
    opening = _overall(rankings) if len(rounds) > 2 else []
    if len(rounds) > MOST_ROUNDS:
        return opening or [f"No algorithm can be put first in any of the {len(rounds):,} comparisons."]
    teller = _Teller(by_algorithm=is_by_algorithm(rounds))
    told = [f"{_about(results, each)}: {teller.tell(its)}" for each, its in zip(rounds, rankings, strict=True)]
    return opening + told[:1] + [each.replace(" of work a move:", ":", 1) for each in told[1:]]


def is_by_algorithm(rounds: Sequence[Round]) -> bool:
    entries = [entry for each in rounds for entry in each.stage.entries]
    several = len({each.series.algorithm for each in entries}) > 1
    return several and len({each.name for each in entries}) > MOST_AGENTS


def _about(results: Results, round_: Round) -> str:
    contest, stage = round_
    about = capitalised(stage.title)
    if len(results.headlines) > 1:
        about += f" on {contest.label}"
    has_several_terms = len({each.terms for group in results.sets for each in group.contests}) > 1
    return f"{about}, {contest.terms}" if has_several_terms else about


def _overall(rankings: Sequence[Ranking]) -> list[str]:
    """Say which algorithm has the first place most often."""
    firsts = [{each.series.algorithm for each in ranking.places[0]} for ranking in rankings if ranking.places]
    counts = Counter(name for level in firsts for name in sorted(level))
    if len(counts) < 2 and len({each.series.algorithm for ranking in rankings for each in ranking.field}) < 2:
        return []
    most = max(counts.values(), default=0)
    leaders = [name for name in counts if counts[name] == most]
    if not leaders:
        return []
    how_often = f"all {most:,}" if most == len(rankings) else f"{most:,} of {len(rankings):,}"
    if len(leaders) > 1 and most < len(rankings):
        return [f"No algorithm has first place in more than {how_often} rankings."]
    if len(leaders) > 1:
        return [f"{listed(leaders, _MOST_NAMED)} share first place in {how_often} rankings."]
    alone = sum(level == set(leaders) for level in firsts)
    told = f"{leaders[0]} has first place in {how_often} rankings."
    if alone == most:
        return [told]
    which = "each" if alone == 0 and most > 1 else f"{most - alone:,}"
    where = "It shares that place" if most == 1 else f"In {which} of them it shares that place"
    return [f"{told} {where} with others that it does not clearly beat."]


class _Teller:
    """Puts one ranking into words."""

    def __init__(self, by_algorithm: bool) -> None:
        self.by_algorithm = by_algorithm

    def tell(self, ranking: Ranking) -> str:
        told = self._leaders(ranking) if ranking.places else self._scores(ranking)
        if ranking.open_rivals:
            told += (
                f" {self._names(ranking.stage, ranking.open_rivals)} cannot be ranked, with runs that did not finish."
            )
        if ranking.planners:
            scores = listed([self._scored(ranking.stage, each) for each in ranking.planners], _MOST_NAMED)
            told += f" Not real-time, and so not ranked: {scores}."
        return told

    def _leaders(self, ranking: Ranking) -> str:
        stage = ranking.stage
        leader, *level = ranking.places[0]
        behind = [each for each in ranking.field if each not in (leader, *level, *ranking.open_rivals)]
        if len(level) > 1 or (level and self.by_algorithm):
            return f"{self._name(stage, leader)} is not clearly ahead of {self._names(stage, level, 'or')}."
        if level:
            opening = f"{self._name(stage, leader)} is not clearly ahead of {self._name(stage, level[0])}"
            return self._with_gap(stage, opening, level[0], leader)
        if behind:
            opening = f"{self._name(stage, leader)} is ahead of {self._name(stage, behind[0])}"
            if len(behind) > 1:
                is_one_algorithm = behind[0].series.algorithm == leader.series.algorithm
                opening += " and the other settings" if is_one_algorithm else " and the other algorithms"
            return self._with_gap(stage, opening, behind[0], leader)
        return f"{self._scored(stage, leader)}."

    def _with_gap(self, stage: Stage, opening: str, follower: Entry, leader: Entry) -> str:
        if stage.measure is SPL:
            return f"{opening}: {phrases.gap(stage.judge(leader, follower), '')}."
        same_algorithm = follower.series.algorithm == leader.series.algorithm
        subject = follower.spoken if same_algorithm or follower.as_typed else follower.series.algorithm
        gap = phrases.gap(stage.judge(follower, leader), subject)
        return f"{opening}. {gap}.{phrases.untold_by_the_ratio(stage, follower, leader)}"

    def _scores(self, ranking: Ranking) -> str:
        if not ranking.field:
            return "there is no figure."
        scores = listed([self._scored(ranking.stage, each) for each in ranking.field], _MOST_NAMED + 1)
        if len(ranking.field) == 1:
            return f"{scores}."
        if ranking.is_tested:
            return f"no agent finished every run, so none is ranked. {scores}."
        return f"{scores}. This order is untested."

    def _scored(self, stage: Stage, entry: Entry) -> str:
        score = phrases.figure(stage.score(entry), stage.measure.score_format)
        words = f"SPL {score}" if stage.measure is SPL else f"{score} times the optimum"
        return f"{self._name(stage, entry)} has {words}"

    def _names(self, stage: Stage, entries: Sequence[Entry], word: str = "and") -> str:
        return listed([self._name(stage, each) for each in entries], _MOST_NAMED, word)

    def _name(self, stage: Stage, entry: Entry) -> str:
        name = stage.named(entry)
        return name.replace(entry.spoken, entry.series.algorithm, 1) if self.by_algorithm else name


def table(results: Results) -> Table:
    """Give each agent's score and place in every round or, if the rounds are many, how often it is first."""
    rounds = results.rounds(results.headlines)
    if len(rounds) > MOST_ROUNDS:
        return _first_places(rounds)
    by_algorithm = is_by_algorithm(rounds)
    row_names = _row_names(rounds, by_algorithm)
    rows: dict[Name, Row] = {name: {layout.AGENT: name} for name in row_names.values()}
    positions: dict[Name, list[int]] = {name: [] for name in rows}
    excesses = dict.fromkeys(rows, 0.0)
    rankings = [Ranking(each.stage) for each in rounds]
    for each, ranking in zip(rounds, rankings, strict=True):
        for position, entry in enumerate(ranking.best if by_algorithm else ranking.ordered):
            name = row_names[entry]
            rows[name][_column(results, rounds, each)] = Tagged(_bare(each.stage.score(entry)), ranking.place_of(entry))
            positions[name].append(position)
            if each.stage.converges:
                excesses[name] = max(excesses[name], entry.excess)
    if any(excesses.values()):
        for name, excess in excesses.items():
            rows[name][Column("longer paths", "")] = f"{written(100 * excess, ',.0f')}%" if excess else ""
    ordered = sorted(rows, key=lambda name: statistics.fmean(positions[name] or [len(rows)]))
    title = layout.titled("The algorithms in order, each at its best setting" if by_algorithm else "In order", results)
    return Table.of_rows("summary", title, [rows[name] for name in ordered], _note(rounds, rankings))


def _bare(score: Estimate | None) -> Estimate | None:
    """Agents are compared problem by problem, so the overlap of their own intervals would mislead."""
    return score and score._replace(low=None, high=None)


def _row_names(rounds: Sequence[Round], by_algorithm: bool) -> dict[Entry, Name]:
    """An algorithm's name bears the sign of each kind that any of its settings is not."""
    entries = [entry for each in rounds for entry in each.stage.entries]
    if not by_algorithm:
        return {each: each.name for each in entries}
    by_name: dict[str, list[Series]] = {}
    for each in entries:
        by_name.setdefault(each.series.algorithm, []).append(each.series)
    whole = {name: Name(name, name + names.signs_of(*series)) for name, series in by_name.items()}
    return {each: whole[each.series.algorithm] for each in entries}


def _column(results: Results, rounds: Sequence[Round], round_: Round) -> Column:
    """Head a column by its stage, and under that by its set and terms, as far as those differ."""
    contest, stage = round_
    parts = []
    if len(results.headlines) > 1:
        parts.append(contest.label)
    if len({each.contest.terms for each in rounds}) > 1:
        parts.append(contest.terms.replace(" of work a move", ""))
    if not parts:
        return Column(stage.title, stage.measure.score_format, tag="place")
    return Column(", ".join(parts), stage.measure.score_format, stage.title, tag="place")


def _note(rounds: Sequence[Round], rankings: Sequence[Ranking]) -> str:
    parts = list(dict.fromkeys(phrases.how_to_read(each.stage.measure) for each in rounds))
    if any(len(each.best) < len(each.ordered) for each in rankings):
        parts.append("# is an algorithm's place, by its best setting on these same problems.")
    elif any(each.places for each in rankings):
        parts.append("# is the place.")
    if any(len(level) > 1 for each in rankings for level in each.places):
        parts.append("A shared place means no clear gap, and not that they are equal.")
    parts.append(names.meaning_of_signs([entry.series for each in rounds for entry in each.stage.entries]))
    return " ".join(filter(None, parts))


def _first_places(rounds: Sequence[Round]) -> Table:
    totals = Counter(each.stage.title for each in rounds)
    firsts: dict[Name, Counter[str]] = {}
    by_algorithm = len({entry.series.algorithm for each in rounds for entry in each.stage.entries}) > 1
    row_names = _row_names(rounds, by_algorithm)
    for each in rounds:
        ranking = Ranking(each.stage)
        for entry in ranking.best:
            counts = firsts.setdefault(row_names[entry], Counter())
            counts[each.stage.title] += ranking.place_of(entry) == 1
    columns = [layout.AGENT, *(Column(f"of {total:,}", ",d", title) for title, total in totals.items())]
    ordered = sorted(firsts, key=lambda name: -firsts[name].total())
    rows: list[list[Cell]] = [[name, *(firsts[name][title] for title in totals)] for name in ordered]
    note = (
        "Each figure counts the rankings in which it has first place, alone or not. The table `ranking` has them all."
    )
    signs = names.meaning_of_signs([entry.series for each in rounds for entry in each.stage.entries])
    return Table("summary", "How often each is first", columns, rows, f"{note} {signs}".strip())
