"""What each kind of figure shows. The report and `agentsearch_gym.plots` both draw these charts."""

from collections.abc import Collection, Sequence

import numpy as np

from agentsearch_gym.study.document.figures import line_style
from agentsearch_gym.study.report.answer.order import MOST_AGENTS
from agentsearch_gym.study.report.answer.phrases import has_a_gap
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures.dots import Dot, DotChart
from agentsearch_gym.study.report.figures.lines import Line, LineChart
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import capitalised
from agentsearch_gym.study.report.ranking import Ranking
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import LAST, NOTABLE_EXCESS, RECOVERY, SPL, Stage, average, paired, score_of
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL, Estimate, Sample, geometric_mean_of

_TRIALS_DRAWN_EVENLY, _FIRST_TRIALS, _TRIALS_A_DECADE = 20, 10, 8
_MOST_LENGTH_BINS = 8
_PROFILE_STEPS = 200
_STAGE_MARKS = (("#1f5fa8", "o"), ("#e07b00", "D"), ("#2a8a4a", "s"), ("#8a4a9a", "^"))


def title_of(results: Results, contest: Group, stage: Stage | None = None) -> str:
    """Say which problems, terms and stage a chart shows, so that it stands alone."""
    parts = [contest.label if len(results.groups) > 1 else "", stage.title if stage else "", contest.terms]
    title = ", ".join(filter(None, parts))
    return title if parts[0] else capitalised(title)


def drawable(stage: Stage, entries: Sequence[Entry] | None = None) -> list[Entry]:
    """Leave out the entries with runs that failed or have yet to be made, since as costs those look perfect."""
    field = stage.entries if entries is None else entries
    return [each for each in field if stage.score(each) and (stage.measure is SPL or not each.missing_runs)]


def best_settings(results: Results, stage: Stage) -> list[Entry]:
    """Of many agents, keep each algorithm's best setting, the baseline and the subjects."""
    if len(stage.entries) <= MOST_AGENTS:
        return stage.entries
    best = Ranking(stage).best
    return [each for each in stage.entries if each in best or each.label in (*results.subjects, stage.baseline.main)]


def _line(results: Results, contest: Group, entry: Entry, xs: Sequence[float], ys: Sequence[Estimate | None]) -> Line:
    is_central = entry.label in results.subjects or bool(results.subjects and entry.label in contest.baseline.labels)
    return Line(entry.name.printed, entry.style, xs, ys, is_central=is_central)


def curves(results: Results, contest: Group, entries: Sequence[Entry]) -> LineChart:
    """Chart the report's measure, trial by trial."""
    measure = contest.stages[0].measure
    lines = []
    for each in drawable(contest.stages[0], entries):
        trials = trials_to_draw(each)
        if measure is SPL:
            samples = [each.sample(each.spl_by_trial[trial - 1]) for trial in trials]
        else:
            samples = each.by_trial(trials, measure.quantity)
        lines.append(_line(results, contest, each, trials, [score_of(each, sample, measure) for sample in samples]))
    last = int(max((line.xs[-1] for line in lines), default=1))
    is_short = last <= _TRIALS_DRAWN_EVENLY
    step = 1 if last <= _FIRST_TRIALS else 2
    return LineChart(
        title=title_of(results, contest),
        x_label="trial",
        y_label=measure.score,
        lines=lines,
        log_x=not is_short,
        log_y=measure is not SPL,
        ticks={trial: str(trial) for trial in range(1, last + 1, step)} if is_short else {},
    )


def trials_to_draw(entry: Entry) -> list[int]:
    """Return the first trials, and then some that are evenly spaced on a log scale.

    They end when a tenth of the runs have been stopped, or one trial after the last has converged.
    """
    played = np.nan_to_num(entry.column("trials"))
    ends = np.where(entry.complete & (entry.fixed_trials is None), played.max() + 1, played)
    last = entry.fixed_trials or max(1, int(np.quantile(ends, 0.1, method="higher")))
    if last <= _TRIALS_DRAWN_EVENLY:
        return list(range(1, last + 1))
    later = np.geomspace(_FIRST_TRIALS, last, 2 + int(_TRIALS_A_DECADE * np.log10(last / _FIRST_TRIALS)))
    return sorted({*range(1, _FIRST_TRIALS), *np.round(later).astype(int).tolist()})


def comparison(results: Results, contest: Group, stages: Sequence[Stage], shown: Collection[object]) -> DotChart:
    """Chart each agent's effect against the baseline, with a mark for each stage.

    Args:
        shown: The keys of the entries to draw.
    """
    rows: dict[object, Entry] = {}
    dots, rivals = [], []
    for number, stage in enumerate(stages):
        colour, marker = _STAGE_MARKS[number % len(_STAGE_MARKS)]
        shift = 0.36 * (number - (len(stages) - 1) / 2) / max(1, len(stages) - 1)
        for entry, rival in stage.pairs:
            if entry.key in shown:
                rows.setdefault(entry.key, entry)
                rivals.append(rival)
                dots.append(
                    Dot(list(rows).index(entry.key), _effect(stage, entry, rival), colour, marker, stage.title, shift)
                )
    measure = stages[0].measure
    several = len({each.name for each in rivals}) > 1
    rival_name = "the baseline's" if several or not rivals else f"that of {rivals[0].spoken}"
    converges = any(stage.converges for stage in stages)
    return DotChart(
        title=title_of(results, contest),
        x_label=f"SPL minus {rival_name}" if measure is SPL else f"{measure.name} over {rival_name}",
        rows=[_with_flaw(each, converges) for each in rows.values()],
        dots=dots,
        log_x=measure is not SPL,
        even=measure.even,
        central=[row for row, each in enumerate(rows.values()) if each.label in results.subjects],
    )


def _effect(stage: Stage, entry: Entry, rival: Entry) -> Estimate | str:
    """Return the effect, or the reason why a dot would mislead."""
    judgement = stage.judge(entry, rival)
    if entry.failures and judgement.measure is not SPL:
        return entry.missing_runs
    if judgement.effect is None:
        return entry.missing_runs or f"no {judgement.measure.name}"
    if not has_a_gap(judgement):
        return f"open: won {judgement.comparison.wins:,}, lost {judgement.comparison.losses:,}"
    return judgement.effect


def _with_flaw(entry: Entry, converges: bool) -> str:
    if converges and entry.excess >= NOTABLE_EXCESS:
        return f"{entry.name.printed} (ends {entry.longer})"
    return entry.name.printed


def ranking(results: Results, contest: Group, stage: Stage) -> DotChart:
    """Chart the scores in order, with their places. Of many agents, only each algorithm's best is shown."""
    order = Ranking(stage)
    by_algorithm = len(stage.entries) > MOST_AGENTS
    shown = order.best if by_algorithm else order.ordered
    shown = [*shown, *(each for each in stage.entries if not each.has_results)]
    rows, dots = [], []
    for row, each in enumerate(shown):
        short = each.without(*each.details) if by_algorithm else each
        place = order.place_of(each)
        name = _with_flaw(short, stage.converges)
        rows.append(f"{name}  #{place}" if place else name)
        score = stage.score(each)
        is_sound = score is not None and (stage.measure is SPL or not each.missing_runs)
        dots.append(Dot(row, score if score and is_sound else each.missing_runs, line_style(*each.style)["color"]))
    return DotChart(
        title=title_of(results, contest, stage),
        x_label=stage.measure.score,
        rows=rows,
        dots=dots,
        log_x=stage.measure is not SPL,
        central=[row for row, each in enumerate(shown) if each.label in results.subjects],
    )


def profile(results: Results, contest: Group, stage: Stage, entries: Sequence[Entry]) -> LineChart:
    """Chart Dolan and Moré's performance profile. As they have it, a run that was cut off is within no factor."""
    entries = drawable(stage, entries)
    quantity = stage.measure.quantity
    lines = []
    samples = paired(entries, lambda each: stage.spent(each, quantity)) if len(entries) > 1 else []
    if samples and len(samples[0]):
        factors = over_the_best(samples)
        most = max(float(each[np.isfinite(each)].max(initial=1)) for each in factors)
        limits = np.geomspace(1, 1.05 * most, _PROFILE_STEPS)
        for each, its in zip(entries, factors, strict=True):
            shares = np.searchsorted(np.sort(its, axis=None), limits, "right") / its.size
            lines.append(_line(results, contest, each, limits.tolist(), [Estimate(share) for share in shares]))
    return LineChart(
        title=title_of(results, contest, stage),
        x_label=f"factor over the least {contest.words(quantity)}",
        y_label="share of problems",
        lines=lines,
        log_x=True,
        log_y=False,
        shows_all=True,
    )


def over_the_best(samples: Sequence[Sample]) -> list[np.ndarray]:
    """Divide each run's figure by the least with which any agent finished its problem."""
    best = np.min([each.over_seeds().most for each in samples], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = [np.where(np.isclose(each.most, best), 1, each.most / best) for each in samples]
    return [np.where(each.bounded, np.inf, np.fmax(1, its)) for each, its in zip(samples, factors, strict=True)]


def by_length(results: Results, contest: Group, stage: Stage, entries: Sequence[Entry]) -> LineChart:
    """Chart the measure against the optimal distance. There are no lines if the problems are few or all of a length."""
    optima = stage.entries[0].problems.optima
    known = optima[optima > 0]
    bins = min(_MOST_LENGTH_BINS, len(known) // (2 * FEWEST_FOR_AN_INTERVAL))
    lines = []
    if bins > 1 and known.max() >= 1.5 * known.min():
        numbers = np.searchsorted(np.quantile(known, np.linspace(0, 1, bins + 1)[1:-1]), optima)
        parts = [part for number in range(bins) if (part := (numbers == number) & (optima > 0)).any()]
        lengths = [float(np.median(optima[part])) for part in parts]
        for each in drawable(stage, entries):
            figures = stage.figures(each, stage.measure)
            assert figures is not None
            scores = [average(figures[part & each.all_seeds_ended], stage.measure) for part in parts]
            lines.append(_line(results, contest, each, lengths, scores))
    return LineChart(
        title=title_of(results, contest, stage),
        x_label="optimal distance",
        y_label=stage.measure.score,
        lines=lines,
        log_y=stage.measure is not SPL,
    )


def computation(results: Results, contest: Group, stage: Stage, entries: Sequence[Entry]) -> LineChart:
    """Chart the measure against the work done. An agent that does not search, such as a policy, has no place on it."""
    lines = []
    for each in drawable(stage, entries):
        spent = stage.spent(each, contest.effort) if contest.effort else None
        effort = geometric_mean_of(spent and spent[each.optima != 0])  # A start on the goal takes no work.
        if effort and effort.value > 0:
            lines.append(_line(results, contest, each, [effort.value], [stage.score(each)]))
    return LineChart(
        title=title_of(results, contest, stage),
        x_label=contest.words(contest.effort or "work"),
        y_label=stage.measure.score,
        lines=lines if len(lines) > 1 else [],
        log_x=True,
        log_y=stage.measure is not SPL,
    )


def stage_of_curves(contest: Group) -> Stage:
    """Return the stage by which to choose among many agents for their curves: the latest that they all have."""
    whole = [each for each in contest.stages if each.entries == contest.entries and each.name not in (LAST, RECOVERY)]
    return whole[-1]
