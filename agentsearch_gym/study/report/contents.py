"""The order of a report: the answer, one figure and one table; then pictures of why; and the details, folded away."""

from collections.abc import Iterator

from agentsearch_gym.study.document.page import Block, Document, Folded, Lead, Screen
from agentsearch_gym.study.plan.study_file import Published
from agentsearch_gym.study.report import comparisons, figures, growth, methods, published, tables, walks
from agentsearch_gym.study.report.answer import Answer, answer_of
from agentsearch_gym.study.report.answer.cautions import cautions
from agentsearch_gym.study.report.results import Agents, Results, baseline_named, labels_named
from agentsearch_gym.study.store.joining import StudyResults


def report_on(study: StudyResults, baseline: str | None = None, agents: Agents = None) -> Document:
    results = Results.of_study(study, baseline)
    if agents is not None:
        chosen = baseline_named(baseline, study.series).labels if baseline else []
        results = results.keeping([*labels_named(agents, study.series), *chosen])
    paper = study.notes["published"] and Published(**study.notes["published"])
    answer, main_figure = _opening(results)
    sentences = [*answer.sentences, *(published.sentences(results, paper) if paper else ())]
    notes = [*cautions(results), methods.in_brief(results)]

    blocks: list[Block] = [Lead(sentences), " ".join(filter(None, [*notes, study.notes["description"]]))]
    blocks += [*main_figure, answer.table]
    if paper:
        blocks.append(published.table(results, paper))
    blocks += tables.failures(results)
    if results.fair and answer.is_duel:
        blocks += walks.extremes(study, results.facing_a_rival)
    blocks += figures.curves(results)
    sweeps = list(figures.sweep_figures(results))
    blocks += sweeps[:1]

    shown = {getattr(block, "name", None) for block in blocks}
    further_figures = [*_further_figures(results, shown), *sweeps[1:]]
    folded = [
        Folded("Every agent against the baseline", [*comparisons.table(results)]),
        Folded("More figures", further_figures),
        Folded("More tables", [*_further_tables(results, shown)]),
        Folded("Agents and methods", [*methods.paragraphs(study, results), tables.agents(results)]),
    ]
    screen = Screen(sentences, answer.table, [*notes, paper.note] if paper else notes)
    return Document(study.notes["title"], blocks, [part for part in folded if part.blocks], screen)


def _opening(results: Results) -> tuple[Answer, list[Block]]:
    """Return the answer, and the figure that shows it."""
    if len(results.sets) == 1 and growth.applies_to(results.sets[0]):
        return growth.answer(results.sets[0]), [*growth.figure(results.sets[0])]
    answer = answer_of(results)
    return answer, [*(figures.comparison(results.facing_a_rival) if answer.is_duel else figures.ranking(results))]


def _further_figures(results: Results, shown: set[str | None]) -> Iterator[Block]:
    if "ratios" not in shown:
        yield from figures.comparison(results)
    if "ranking" not in shown:
        yield from figures.ranking(results)
    for group in results.sets:
        if "growth" not in shown and growth.applies_to(group):
            yield from growth.figure(group)
    yield from figures.distributions(results)


def _further_tables(results: Results, shown: set[str | None]) -> Iterator[Block]:
    if results.fair:
        yield from (tables.scores(results), tables.effort(results))
        return
    for group in results.sets:
        if "growth" not in shown and growth.applies_to(group):
            yield growth.answer(group).table
    yield from tables.ranking(results)
    yield from tables.picks(results)
    for table in (tables.means, tables.medians, tables.outcomes, tables.work, tables.details):
        yield table(results)
