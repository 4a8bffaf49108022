"""Our means beside those of a paper."""

import math
from collections.abc import Iterator
from typing import Any

from agentsearch_gym.study.document import Column, Table
from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.document.table import Cell
from agentsearch_gym.study.report.series import Series
from agentsearch_gym.study.report.tables import AGENT, MEASURES

CLOSE = 0.10


def comparison(series: list[Series], published: dict[str, Any] | None) -> Iterator[Block]:
    """Yield the table, and a sentence on each measure. An agent with any run missing has no mean to compare."""
    if not published:
        return
    rows: list[list[Cell]] = []
    verdicts = []
    for key, column in MEASURES.items():
        gaps = {}
        for each in series:
            if theirs := published["means"].get(each.agent, {}).get(key):
                values = each.having(key)[key].to_numpy()
                ours = float(values.mean()) if len(values) == each.planned else None
                if ours is not None:
                    gaps[each.name] = ours / theirs - 1
                rows.append([column.header, each.name, theirs, ours, gaps.get(each.name)])
        if gaps:
            verdicts.append(f"{column.header.capitalize()}: {_verdict(gaps)}.")
    columns = [
        Column("mean"),
        AGENT,
        Column("published", ",.10g"),
        Column("ours", ",.1f"),
        Column("difference", "+.1%"),
    ]
    yield Table("published", f"Beside {published['source']}", columns, rows, published["note"])
    yield from verdicts


def _verdict(gaps: dict[str, float]) -> str:
    far = [
        f"{name} is {abs(gap):.0%} {'higher' if gap > 0 else 'lower'}" for name, gap in gaps.items() if abs(gap) > CLOSE
    ]
    near = [math.ceil(1000 * abs(gap)) / 1000 for gap in gaps.values() if abs(gap) <= CLOSE]
    if not far:
        return f"ours are all within {max(near):.1%} of the published figures"
    return f"ours differ. {'; '.join(far)}" + (f"; the rest are within {max(near):.1%}" if near else "")
