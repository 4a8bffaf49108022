"""Our means beside those of a paper."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from agentsearch_gym.core.digits import counted
from agentsearch_gym.study.document.table import Column, Table
from agentsearch_gym.study.plan.study_file import Published
from agentsearch_gym.study.report import layout
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import listed
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.statistics import Estimate, mean_of

CLOSE = 0.10
_MEANS = {
    "first_cost": "first-trial distance",
    "first_expansions": "first-trial expansions",
    "total_cost": "total distance",
    "total_expansions": "total expansions",
    "trials": "number of trials",
}


class _Mean(NamedTuple):
    group: Group
    key: str
    entry: Entry
    theirs: float
    ours: Estimate | None

    @property
    def gap(self) -> float | None:
        """A bound is not judged, and neither are expansions."""
        if self.ours is None or self.ours.bound or self.key.endswith("expansions"):
            return None
        return self.ours.value / self.theirs - 1


def _means(results: Results, paper: Published) -> Iterator[_Mean]:
    for group in results.sets:
        for key in _MEANS:
            for each in group.entries:
                theirs = dict[str, float](paper.means.get(each.label, {}).items()).get(key)
                if theirs and (each.fixed_trials != 1 or key.startswith("first_")):
                    yield _Mean(group, key, each, theirs, mean_of(each.spent(key)))


def table(results: Results, paper: Published) -> Table:
    rows = []
    for each in _means(results, paper):
        cells = layout.set_cell(results, each.group)
        cells[Column("mean")] = _MEANS[each.key]
        cells[layout.AGENT] = each.entry.name
        cells[Column("published", ",.10g")] = each.theirs
        cells[Column("ours", ",.1f")] = each.ours
        cells[Column("difference", "+.1%")] = each.gap
        rows.append(cells)
    note = f"Papers count expansions by rules of their own, so those get no difference. {paper.note}".strip()
    return Table.of_rows("published", f"Beside {paper.source}", rows, note)


def sentences(results: Results, paper: Published) -> Iterator[str]:
    """Say how near our distances and trials come to the paper's, and name those that are far from them."""
    means = list(_means(results, paper))
    gaps = [(each, each.gap) for each in means if each.gap is not None]
    near = [math.ceil(1000 * abs(gap)) / 1000 for _, gap in gaps if abs(gap) <= CLOSE]
    far = [
        f"our {_MEANS[each.key]} for {each.entry.spoken} is {abs(gap):.0%} {'higher' if gap > 0 else 'lower'}"
        for each, gap in gaps
        if abs(gap) > CLOSE
    ]
    clauses = []
    if near:
        share = f"{len(near):,} of our {counted(len(gaps), 'arithmetic mean')} of distance and trials"
        clauses.append(f"{share} are within {max(near):.1%} of its own")
    if far:
        clauses.append(listed(far))
    if bounded := dict.fromkeys(each.entry.spoken for each in means if each.ours and each.ours.bound):
        clauses.append(f"the means that runs of {listed(list(bounded))} left unfinished are not compared")
    if clauses:
        yield f"Compared with {paper.source}, {'; '.join(clauses)}."
