"""The work of `agentsearch compare`: playing the agents, and giving their results as text or as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite

from agentsearch_gym.cli.output import progress_bar
from agentsearch_gym.cli.printing import print_lines, screen_lines, table_lines
from agentsearch_gym.core.digits import written
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.study.document.page import Screen
from agentsearch_gym.study.plan.plan import StudyPlan
from agentsearch_gym.study.plan.problem_sets import ProblemSet
from agentsearch_gym.study.plan.study_file import StudyFile
from agentsearch_gym.study.report import comparisons, entries, layout, tables
from agentsearch_gym.study.report.answer import answer_of
from agentsearch_gym.study.report.answer.cautions import cautions
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import paired
from agentsearch_gym.study.run import play_in_memory
from agentsearch_gym.study.statistics import Comparison, Estimate, mean_of, median_of

_SUMMED = ("first_solved", "converged", "final_optimal", "setup_seconds")
_AVERAGED = (
    *(f"{part}_{quantity}" for part in ("first", "total") for quantity in ("cost", "game_time", "expansions")),
    *("first_seconds", "seconds", "first_cpu_seconds", "cpu_seconds", "memory_bytes", "trials"),
)


def play(study: dict[str, object], problems: Sequence[BaseProblem]) -> Results:
    """Play the study's agents on these problems, and name them in every sentence as they were typed."""
    maps = {(each.map.name, each.map.digest) for each in problems}
    where = problems[0].map.name if len(maps) == 1 else f"{len(maps)} maps"
    problem_set = ProblemSet(name=where, problems=problems, numbers=range(len(problems)), facts={})
    plan = StudyPlan(StudyFile.read({"scenario": where} | study), sets=[problem_set])
    with progress_bar(total=len(plan)) as update:

        def show(finished: int, agent: str, trials: int, moves: int) -> None:
            update(completed=finished, description=f"{agent}: {trials:,} trials, {moves:,} moves")

        series = play_in_memory(plan, show)
    results = Results.of(series)
    (group,) = results.sets
    as_typed = [replace(each, as_typed=True) for each in group.entries]
    return replace(results, sets=[replace(group, entries=as_typed)])


def print_answer(results: Results, title: str, intervals: bool) -> None:
    """Print the answer and a table of means, and if asked each agent's comparison with the first."""
    (group,) = results.sets
    resources = [layout.CPU] if intervals or group.entries[0].budget else []
    if intervals:
        resources.append(tables.MEMORY)
    means = tables.means(results, resources)
    notes = ["Ratios above the table are geometric means, problem by problem."] if len(group.entries) > 1 else []
    notes += [f"{each.name.typed}: {remark}" for each in group.entries for remark in _remarks(each)]
    screen = Screen(answer_of(results).sentences, replace(means, title=f"{title}:"), [*notes, *cautions(results)])
    print_lines(*screen_lines(screen, typed=True))
    if not intervals:
        return
    for table in comparisons.table(results):
        print_lines("", *table_lines(replace(table, note=f"{table.note} Ranges are 95% intervals.")))


def _remarks(entry: entries.Entry) -> Iterator[str]:
    """Say where an agent fell short of what the table leads a reader to assume."""
    runs = entry.series.runs
    solved, converged = runs["first_solved"].sum(), runs["converged"].sum()
    of_all = f"of {len(runs)} {'runs' if entry.seeds > 1 else 'problems'}"
    first = f"solved {solved} {of_all} in the first trial"
    if entry.series.has_doors or entry.series.settings["slip"]:
        if cut_off := runs["cut_off_trials"].sum():
            yield f"did not arrive in {cut_off:,} of {runs['trials'].sum():,} trials."
    elif entry.series.settings["fixed_trials"]:
        least_and_most = runs["max_episode_steps"].sort()[[0, -1]].unique(maintain_order=True)
        steps = " to ".join(written(limit, ",d") for limit in least_and_most)
        yield f"makes no claim to converge, and {first}, with at most {steps} steps."
    elif entry.fixed_trials == 1 and solved < len(runs):
        yield f"{first}."
    elif entry.fixed_trials is None and converged < len(runs):
        yield f"converged on {converged} {of_all}, and solved {solved} in the first trial."


def as_json(group: Group, entry: entries.Entry, problems: Sequence[BaseProblem]) -> dict[str, object]:
    """A mean that is only a bound is None, and stands under "at_least". So is an interval's end that is infinite."""
    runs, baseline = entry.series.runs, group.entries[0]
    means = {key: mean_of(entry.spent(key)) for key in _AVERAGED if entry.budget or not key.endswith("game_time")}
    compared = [key for key in means if key.endswith(("_cost", "_game_time"))]
    return {
        "agent": entry.series.agent,
        "problems": len(problems),
        **{key: runs[key].sum() for key in _SUMMED},
        **{key: mean.value if mean and not mean.bound else None for key, mean in means.items()},
        "final_cost": runs["final_cost"].mean() if runs["converged"].all() else None,
        "at_least": {key: mean.value for key, mean in means.items() if mean and mean.bound},
        "against_baseline": {key: _comparison(entry, baseline, key) for key in compared},
        "runs": [
            row | problems[row["problem"]].description() | {"step_limit": row["max_episode_steps"]}
            for row in runs.iter_rows(named=True)
        ],
    }


def _comparison(entry: entries.Entry, baseline: entries.Entry, key: str) -> dict[str, object]:
    """Totals over unlike numbers of trials say nothing of each other, so they are compared on no problem."""
    alike = key.startswith("first_") or entry.fixed_trials == baseline.fixed_trials
    ours, theirs = paired([entry, baseline], lambda each: each.spent(key) if alike else None)
    found = Comparison.by_ratio(ours, theirs)._asdict()
    ratio = found.pop("effect")
    return {"ratio": _estimate(ratio), "median_ratio": _estimate(median_of(ours / theirs, even=1)), **found}


def _estimate(estimate: Estimate | None) -> dict[str, object] | None:
    if estimate is None:
        return None
    return {
        name: part if isinstance(part, str | None) or isfinite(part) else None
        for name, part in estimate._asdict().items()
    }
