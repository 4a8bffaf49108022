"""What a report says first: how the user's agent does against the baseline, or else the order of the algorithms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agentsearch_gym.study.document.table import Table
from agentsearch_gym.study.report.answer import duel, order
from agentsearch_gym.study.report.results import Results

_MOST_TOLD = 3


class Answer(NamedTuple):
    """Some sentences, and the table that bears them out."""

    sentences: list[str]
    table: Table
    is_duel: bool


def answer_of(results: Results) -> Answer:
    facing = results.facing_a_rival
    if sentences := duel.sentences(facing):
        table = duel.table(facing) or order.table(results)
        return Answer([*sentences, *_unsolved(facing), *_shares(results)], table, is_duel=True)
    sentences = [*order.sentences(results), *_unsolved(results), *_shares(results)]
    return Answer(sentences, order.table(results), is_duel=False)


def _shares(results: Results) -> Iterator[str]:
    """For each policy with a backup, say what share of the first trials' moves it made, over all the problems."""
    told = []
    for key in dict.fromkeys(each.key for each in results.entries):
        entries = [each for each in results.entries if each.key == key]
        by_policy = sum(np.nansum(each.column("first_policy_moves")) for each in entries)
        if by_policy:
            share = by_policy / sum(np.nansum(each.column("first_moves")) for each in entries)
            told.append(f"In {entries[0].spoken}, the policy makes {share:.0%} of the first trial's moves.")
    yield from told[:_MOST_TOLD]
    if len(told) > _MOST_TOLD:
        yield "The results' column `first_policy_moves` has the moves of the other policies."


def _unsolved(results: Results) -> Iterator[str]:
    """In a fair report, say how many first trials were cut off: of the subjects and the baseline, or else of any."""
    if not results.fair:
        return
    labels = [*results.subjects, *results.sets[0].baseline.labels] if results.subjects else []
    told = []
    for label in dict.fromkeys(labels or [each.label for each in results.entries]):
        entries = {group.label: each for group in results.sets for each in group.entries if each.label == label}
        counts = {name: int((each.ended & ~each.solved).sum()) - each.failures for name, each in entries.items()}
        if total := sum(counts.values()):
            played = sum(int(each.ended.sum()) for each in entries.values())
            worst = max(counts, key=lambda name: counts[name])
            sentence = (
                f"{entries[worst].spoken} leaves {total:,} of {played:,} first trials unsolved ({total / played:.1%})"
            )
            if len(counts) > 1:
                sentence += f", {'all' if counts[worst] == total else format(counts[worst], ',')} of them in {worst}"
            told.append(f"{sentence}.")
    yield from told[:_MOST_TOLD]
    if len(told) > _MOST_TOLD:
        yield f"So do {len(told) - _MOST_TOLD:,} more agents, as the table `scores` shows."
