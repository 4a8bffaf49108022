"""The problems on which the user's agent gains and loses most against the baseline, with both first walks."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from agentsearch_gym.core.digits import written
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.document.figures import SMALL_TEXT, add_legend, grid_figure, plain
from agentsearch_gym.study.document.page import Block, Commands, Plot
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import SPL, Measure
from agentsearch_gym.study.store.joining import StudyResults
from agentsearch_gym.study.stored_walks import StoredWalks
from agentsearch_gym.trials.pictures.walks import Walk, draw_walks

_EACH_WAY = 3
_OURS, _THEIRS = "#1f5fa8", "#f0a030"


class _Run(NamedTuple):
    entry: Entry
    row: dict[str, Any]  # as `load_results` has it
    score: float


class _Meeting(NamedTuple):
    """The first trials of the subject and of its rival on one problem."""

    group: Group
    ours: _Run
    theirs: _Run
    gain: float

    @property
    def name(self) -> str:
        return f"{self.group.label}, problem {self.ours.row['problem']}"


def extremes(study: StudyResults, results: Results) -> Iterator[Block]:
    """Yield the picture and the commands that replay its runs. Joined folders number their runs anew, and get none."""
    meetings = sorted((each for group in results.sets for each in _meetings(results, group)), key=lambda it: -it.gain)
    gains = [each for each in meetings if each.gain > 0][:_EACH_WAY]
    losses = [each for each in reversed(meetings) if each.gain < 0][:_EACH_WAY]
    if len(study.stored) > 1 or not (gains or losses):
        return
    (stored,) = study.stored
    measure = results.sets[0].stages[0].measure
    try:
        yield _picture(StoredWalks(stored), [side for side in (gains, losses) if side], measure)
    except InputError as error:
        yield f"The walks on which it gains and loses most are not drawn: {error}."
    folder = _as_argument(stored.folder.path)
    yield Commands(
        [
            (f"agentsearch replay {folder} {run.row['run']} --save walk.png", f"{each.name}: {run.entry.spoken}")
            for each in (*gains, *losses)
            for run in (each.ours, each.theirs)
        ]
    )


def _meetings(results: Results, group: Group) -> Iterator[_Meeting]:
    """Yield the few meetings that went best and worst for the first subject. Of seeds, the first of each stands in."""
    stage = group.stages[0]
    for subject, rival in results.duels(stage)[:1]:
        ours, theirs = (stage.figures(each, stage.measure) for each in (subject, rival))
        if ours is None or theirs is None:
            return
        if stage.measure is SPL:
            gains = ours.least[0] - theirs.least[0]
        else:  # A walk that was cut off is no gain, however short.
            gains = np.log(theirs.least[0] / ours.least[0])
            gains[np.where(gains > 0, ours.bounded[0], theirs.bounded[0])] = 0
        walked = np.flatnonzero(~np.isnan(subject.column("first_cost")[0] + rival.column("first_cost")[0]))
        in_order = walked[np.argsort(gains[walked], kind="stable")]
        for problem in dict.fromkeys([*in_order[:_EACH_WAY], *in_order[-_EACH_WAY:]]):
            runs = _run(subject, problem, ours.least[0, problem]), _run(rival, problem, theirs.least[0, problem])
            yield _Meeting(group, *runs, gain=round(float(gains[problem]), 9))


def _run(entry: Entry, problem: int, score: float) -> _Run:
    (place,) = np.flatnonzero((entry.seed_of_run == 0) & (entry.problem_of_run == problem))
    return _Run(entry, entry.series.runs.row(int(place), named=True), float(score))


def _picture(walks: StoredWalks, sides: Sequence[Sequence[_Meeting]], measure: Measure) -> Plot:
    """Draw the gains in one row, and the losses in another."""
    across = max(map(len, sides))
    figure, panels = grid_figure([2.5] * len(sides), across, spans_page=across > 1)
    for number, axes in enumerate(panels):
        row, column = divmod(number, across)
        if column < len(sides[row]):
            _draw(axes, walks, sides[row][column], measure)
        else:
            axes.remove()
    add_legend(figure)
    subject, rival = sides[0][0].ours.entry, sides[0][0].theirs.entry
    title = f"Where {subject.spoken} gains and loses most against {rival.spoken}"
    note = "First trials. A cross marks the end of a walk that did not arrive. These commands replay each run in full."
    return Plot("walks", title, figure, note)


def _draw(axes: Axes, walks: StoredWalks, meeting: _Meeting, measure: Measure) -> None:
    ours, theirs = meeting.ours, meeting.theirs
    problem = walks.problem_of(ours.row)
    lines = [
        Walk(walks.first_walk(run.row, problem), plain(run.entry.spoken), colour)
        for run, colour in ((theirs, _THEIRS), (ours, _OURS))
    ]
    axes.grid(visible=False)
    draw_walks(axes, problem, lines)
    scores = " against ".join(_score(run, measure) for run in (ours, theirs))
    kind = "Gain" if meeting.gain > 0 else "Loss"
    axes.set_title(f"{kind}: {plain(meeting.name, 30)}\n{plain(f'{measure.score} {scores}', 36)}", fontsize=SMALL_TEXT)


def _score(run: _Run, measure: Measure) -> str:
    if measure is SPL:
        return f"{run.score:.2f}"
    return ("" if run.row["first_solved"] else "≥ ") + written(run.score, measure.score_format)


def _as_argument(folder: Path) -> str:
    """Write a path so that a shell takes it as one argument, and the command does not take it for an option."""
    text = f".{os.sep}{folder}" if str(folder).startswith("-") else str(folder)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)
