"""Our means beside those of a paper."""

import math
from collections.abc import Iterator

from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.document.table import Cell, Column, Table
from agentsearch_gym.study.plan.study_file import Published
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import listed
from agentsearch_gym.study.report.tables import AGENT, headline_columns
from agentsearch_gym.study.statistics import mean_of

CLOSE = 0.10


def comparison(group: Group, published: Published) -> Iterator[Block]:
    """Yield the table, and a paragraph on how near we come. A bound is not judged, and neither are expansions."""
    rows: list[list[Cell]] = []
    verdicts = []
    for key, column in headline_columns(group).items():
        gaps, bounded = {}, []
        for each in group.entries:
            if theirs := dict[str, float](published.means.get(each.series.agent, {}).items()).get(key):
                ours = mean_of(each.spent(key))
                if ours and ours.bound:
                    bounded.append(each.name.printed)
                elif ours and not key.endswith("expansions"):
                    gaps[each.name.printed] = ours.value / theirs - 1
                rows.append([column.header, each.name, theirs, ours, gaps.get(each.name.printed)])
        if gaps:
            aside = f", leaving out {listed(bounded)}, whose runs did not all finish" if bounded else ""
            verdicts.append(f"{column.header.capitalize()}{aside}: {_verdict(gaps)}.")
    figures = [Column("published", ",.10g"), Column("ours", ",.1f"), Column("difference", "+.1%")]
    note = f"Papers count expansions by rules of their own, so those get no difference. {published.note}".strip()
    yield Table(f"published{group.suffix}", f"Beside {published.source}", [Column("mean"), AGENT, *figures], rows, note)
    if verdicts:
        yield " ".join(verdicts)


def _verdict(gaps: dict[str, float]) -> str:
    sides = {name: "higher" if gap > 0 else "lower" for name, gap in gaps.items()}
    far = [f"{name} is {abs(gap):.0%} {sides[name]}" for name, gap in gaps.items() if abs(gap) > CLOSE]
    near = [math.ceil(1000 * abs(gap)) / 1000 for gap in gaps.values() if abs(gap) <= CLOSE]
    if not far:
        return f"ours are all within {max(near):.1%} of the published figures"
    return f"ours differ. {'; '.join(far)}" + (f"; the rest are within {max(near):.1%}" if near else "")
