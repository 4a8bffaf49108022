"""The answer about the user's agent: whether it beats the baseline, by how much, and where."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentsearch_gym.study.document.table import Column, Name, Row, Table, Tagged
from agentsearch_gym.study.report import layout
from agentsearch_gym.study.report.answer import phrases
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import capitalised, listed
from agentsearch_gym.study.report.ranking import Ranking
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import Stage
from agentsearch_gym.study.statistics import BETTER, UNCLEAR, UNTESTED, WORSE

_MOST_TOLD = 3
_FEW_PROBLEMS = 100
_MOST_ROWS = 18
_LONGEST_HEADER = 7  # letters, which lets two stages fit in 80 columns
_OPENINGS = {BETTER: "beats", WORSE: "is behind", UNCLEAR: "is not clearly different from", UNTESTED: "against"}
_LATER = {BETTER: "it is ahead", WORSE: "it is behind", UNCLEAR: "neither is clearly ahead", UNTESTED: "it is untested"}


class _Duel(NamedTuple):
    """A subject against the baseline on one set of problems, in each stage that the answer speaks of."""

    group: Group
    bouts: list[tuple[Stage, Entry, Entry]]

    @property
    def subject(self) -> Entry:
        return self.bouts[0][1]

    @property
    def rival(self) -> Entry:
        return self.bouts[0][2]


def _duels(results: Results, groups: Sequence[Group]) -> list[_Duel]:
    found: list[_Duel] = []
    for group in groups:
        by_subject: dict[tuple[object, ...], _Duel] = {}
        for stage in results.main_stages(group):
            for subject, rival in results.duels(stage):
                by_subject.setdefault(subject.key, _Duel(group, [])).bouts.append((stage, subject, rival))
        found += by_subject.values()
    return found


def sentences(results: Results) -> list[str]:
    """Tell a few duels in full, and count the verdicts of many. Without a subject there is nothing to say."""
    duels = _duels(results, results.headlines)
    if len(duels) > _MOST_TOLD:
        return [*_counted_verdicts(duels)]
    told = [sentence for each in duels for sentence in _told(results, each)]
    if len(duels) == 1:
        told += _against_the_others(duels[0])
    verdicts = {stage.judge(subject, rival).verdict for each in duels for stage, subject, rival in each.bouts}
    if verdicts == {UNCLEAR} and all(each.group.problem_count < _FEW_PROBLEMS for each in duels):
        told.append("So few problems can show only a large gap. More would narrow the intervals.")
    return told


def _told(results: Results, duel: _Duel) -> Iterator[str]:
    for number, (stage, subject, rival) in enumerate(duel.bouts):
        judgement = stage.judge(subject, rival)
        if not subject.has_results:
            yield f"{stage.named(subject)} has no result to set against {rival.spoken}."
            return
        where = f" on {duel.group.label}," if len(results.headlines) > 1 else ""
        if number == 0 or stage.named(subject) != subject.spoken or stage.named(rival) != rival.spoken:
            verb = _OPENINGS[judgement.verdict]
            opening = f"{stage.named(subject)} {verb} {stage.named(rival)}{where} {stage.when}"
        else:
            opening = f"{capitalised(stage.when)} {_LATER[judgement.verdict]}"
        if stage.score(subject) is None or (rival.has_results and stage.score(rival) is None):
            yield f"{subject.spoken} cannot be set against {rival.spoken}{where}, since one of them has no game time."
            return
        yield f"{opening}: {phrases.gap(judgement, 'it')}.{phrases.untold_by_the_ratio(stage, subject, rival)}"


def _counted_verdicts(duels: Sequence[_Duel]) -> Iterator[str]:
    verdicts: dict[tuple[str, str], Counter[str]] = {}
    for duel in duels:
        for stage, subject, rival in duel.bouts:
            about = subject.series.algorithm, stage.when
            verdicts.setdefault(about, Counter())[stage.judge(subject, rival).verdict] += 1
    rivals = {each.rival.spoken for each in duels}
    rival_name = rivals.pop() if len(rivals) == 1 else duels[0].rival.series.algorithm
    for algorithm in dict.fromkeys(algorithm for algorithm, _ in verdicts):
        clauses = []
        for (its, when), counts in verdicts.items():
            if its == algorithm:
                sides = [f"{verdict} in {counts[verdict]:,}" for verdict in _OPENINGS if counts[verdict]]
                of_all = f"{listed(sides)} of {counts.total():,} comparisons"
                clauses.append(f"{of_all if counts.total() > 1 else next(iter(counts))} {when}")
        yield f"{algorithm} against {rival_name}: {'; '.join(clauses)}."


def _against_the_others(duel: _Duel) -> Iterator[str]:
    """Say where the subject stands among the other agents, in the first stage that is told."""
    stage, subject, rival = duel.bouts[0]
    others = [each for each in Ranking(stage).ordered if each not in (subject, rival) and each.budget == subject.budget]
    if not others or not subject.has_results or stage.score(subject) is None:
        return
    words = {
        WORSE: "is behind",
        UNCLEAR: "is not clearly different from",
        BETTER: "beats",
        UNTESTED: "is untested against",
    }
    sides: dict[str, list[str]] = {verdict: [] for verdict in words}
    for each in others:
        score = phrases.figure(stage.score(each), stage.measure.score_format)
        if each.series.real_time is False and not each.budget:
            score += ", not real-time"
        sides[stage.judge(subject, each).verdict].append(f"{stage.named(each)} ({score})")
    clauses = [f"{words[verdict]} {listed(names, _MOST_TOLD)}" for verdict, names in sides.items() if names]
    yield f"Of the other agents {stage.when}, it {'; it '.join(clauses)}."


def table(results: Results) -> Table | None:
    """Give each set's scores and verdicts. If those would be too many rows to read, there is no such table."""
    for groups in (results.groups, results.headlines):
        duels = _duels(results, groups)
        if len(duels) <= _MOST_ROWS:
            break
    else:
        return None
    subjects = {each.subject.name for each in duels}
    rivals = {each.rival.name for each in duels}
    ours = _header(duels[0].subject, "agent") if len(subjects) == 1 else "agent"
    theirs = _header(duels[0].rival, "rival") if len(rivals) == 1 else "rival"
    if ours == theirs:
        ours, theirs = "agent", "rival"
    rows = []
    for duel in duels:
        cells: Row = {layout.PROBLEMS: _set_name(duel.group)}
        if len(subjects) > 1:
            cells[layout.AGENT] = duel.subject.name
        if len(rivals) > 1:
            cells[Column("against")] = duel.rival.name
        rows.append(cells | _scores(duel, ours, theirs))
    measure = duels[0].bouts[0][0].judge(duels[0].subject, duels[0].rival).measure
    names = [duels[0].subject.spoken if len(subjects) == 1 else "Each agent"]
    names.append(duels[0].rival.spoken if len(rivals) == 1 else "its rival")
    title = layout.titled(" against ".join(names), results)
    return Table.of_rows("summary", title, rows, phrases.how_to_read(measure))


def _scores(duel: _Duel, ours: str, theirs: str) -> Row:
    cells: Row = {}
    for stage, subject, rival in duel.bouts:
        judgement = stage.judge(subject, rival)
        measure = judgement.measure
        for header, entry, score in ((ours, subject, judgement.score), (theirs, rival, judgement.other_score)):
            shown = score._replace(low=None, high=None) if score and entry.has_results else None
            cells[Column(header, measure.score_format, stage.title)] = shown
        effect = Column(measure.effect, measure.effect_format, stage.title, tag="verdict")
        cells[effect] = Tagged(judgement.effect if phrases.has_a_gap(judgement) else None, judgement.verdict)
    return cells


def _header(entry: Entry, otherwise: str) -> str:
    algorithm = entry.series.algorithm
    return algorithm if len(algorithm) <= _LONGEST_HEADER else otherwise


def _set_name(group: Group) -> Name:
    return Name(group.scenario, f"all {group.problem_count:,}" if group.label == "all" else group.label)
