"""The abstraction report: the paper's tables beside the published values, and its figures."""

from collections.abc import Iterator, Sequence

import polars as pl

from agentsearch_gym.agents.abstraction import build_hierarchy
from agentsearch_gym.agents.abstraction.pictures import draw_levels, draw_query
from agentsearch_gym.study.abstractions import plots, summary
from agentsearch_gym.study.abstractions.experiment import Experiment
from agentsearch_gym.study.abstractions.summary import Results, published_tables
from agentsearch_gym.study.document.page import NOTES, Document, Plot
from agentsearch_gym.study.document.table import Column, Table

PAPER_SETS = {"bg512", "wc3maps512"}
PAPER = "Sturtevant and Jansen (2007), An Analysis of Map-Based Abstraction and Refinement"
STALLED_N = 1.5
STALLED_LEVELS = 50
"""A hierarchy with a lower n and more levels than these has stalled, because a hub loses few leaves on each level."""


def report(results: Results, pictures: Sequence[Plot] = ()) -> Document:
    """Put together the report's text, tables and figures, with `pictures` at the end."""
    tables = results.tables
    published = published_tables()
    beside = tables.join(published, on="variant", how="left", suffix="_paper", maintain_order="left")
    if results.on_graphs:  # the published values are of grids
        beside = tables
        published = published.clear()
    blocks: list[str | Table | Plot] = [*_introduction(results), _table_1(beside)]
    has_stalled = (pl.col("n") < STALLED_N) & (pl.col("most_levels") > STALLED_LEVELS)
    stalled = tables.filter(has_stalled)["variant"].to_list()
    if stalled:
        blocks.append(f"{', '.join(stalled)}: {NOTES['stalled']}")
    blocks += [_table_2(results, beside, refinement) for refinement in plots.REFINEMENT_NAMES]
    if set(results.folder.notes["sources"]) == PAPER_SETS:
        gaps = summary.differences(tables).drop_nulls()
        if len(gaps):
            blocks.append(_differences(gaps))
    blocks += [_correlations(results), plots.size_against_diameter(tables, published)]
    blocks += [*plots.work_against_prediction(tables, results.cliques), *plots.percentile_curves(results), *pictures]
    return Document("Map abstractions and refinement", blocks)


def example_pictures(experiment: Experiment) -> list[Plot]:
    """Draw one hierarchy on the first map, and a query between the two ends that lie farthest apart."""
    grid_map, problems = experiment.maps[0]
    variant = next((each for each in ("CA(n)", "CA(i)") if each in experiment.variants), experiment.variants[0])
    hierarchy = build_hierarchy(grid_map, variant, experiment.seed)
    widest = max(problems, key=lambda problem: problem.search_task(None).first_estimate())
    return [
        Plot("levels", "A hierarchy's levels", draw_levels(hierarchy), "Each colour is a group, and lines are edges."),
        Plot("query", "A PRA* query", draw_query(hierarchy, widest.start, widest.goal)),
    ]


def _introduction(results: Results) -> Iterator[str]:
    folder = results.folder
    sources = folder.notes["sources"]
    maps = len(folder.identity["maps"])
    about = f"{results.maps:,}, from {', '.join(sources) or 'the bundled ones'}. Seed: {folder.identity['seed']}."
    if results.on_graphs:
        yield f"Graphs: {about} The measures and searches are those of {PAPER}. {NOTES['on_graphs']}"
    else:
        likeness = "These maps are not the paper's set, so expect other values; bg512 and wc3maps512 together are."
        if set(sources) == PAPER_SETS:
            likeness = "These two sets hold 111 of them, without their heights."
        yield f'Maps: {about} The "paper" columns are from {PAPER}, on 116 maps of 512×512. {likeness}'
    editions = [f"{name}: {text}." for name, text in folder.notes.get("editions", {}).items() if "edition" in text]
    if editions:
        yield " ".join(editions)
    if results.maps < maps:
        yield f"Left out: {maps - results.maps:,} of {maps:,} maps, on which some variant failed or has not run."
    for task, error, _ in folder.failures().head(5).rows():
        grid_map, variant = divmod(task, len(folder.identity["variants"]))
        yield f"{folder.identity['variants'][variant]} failed on {folder.identity['maps'][grid_map][0]}: {error}"


def _table(name: str, title: str, values: pl.DataFrame, columns: dict[str, Column], note: str) -> Table:
    columns = {key: column for key, column in columns.items() if key in values.columns}
    rows = values.select("variant", *columns).rows()
    return Table(name, title, [Column("variant"), *columns.values()], rows, note)


def _with_paper(key: str, header: str, format: str) -> dict[str, Column]:
    return {key: Column(header, format), f"{key}_paper": Column(f"paper {header}", format)}


def _table_1(beside: pl.DataFrame) -> Table:
    columns = {key: column for name in ("n", "d", "d_E") for key, column in _with_paper(name, name, ".2f").items()}
    columns["most_levels"] = Column("most levels", ",")
    return _table("table1", "Table 1: the groups", beside, columns, NOTES["table_1"])


def _table_2(results: Results, beside: pl.DataFrame, refinement: str) -> Table:
    columns = _with_paper(f"{refinement}_nodes", "nodes", ",.0f")
    columns |= _with_paper(f"{refinement}_suboptimality", "excess%", ".2f")
    columns[f"{refinement}_mean_suboptimality"] = Column("per-path excess%", ".2f")
    problems = results.queries.filter(variant=beside["variant"][0])  # every variant has the same
    long = problems.filter("long")
    sampled = problems["sampled"].sum()
    note = f"Excess is suboptimality over {sampled:,} problems: the ratio of total lengths, or per path the mean ratio."
    if len(long):
        lengths = long["optimal_cost"].to_numpy()
        astar = long["astar_nodes"].to_numpy().mean()
        span = f"{len(long):,} problems of length {lengths.min():,.0f} to {lengths.max():,.0f}"
        note += f" Nodes: mean expansions over {span}, on which A* takes {astar:,.0f}."
        if not results.on_graphs:
            note += " The paper's are 508 to 512 long."
    return _table(f"table2_{refinement}", f"Table 2: {plots.REFINEMENT_NAMES[refinement]}", beside, columns, note)


def _differences(gaps: pl.DataFrame) -> Table:
    rows = []
    for quantity in gaps.columns[1:]:
        ranked = gaps.select(quantity, "variant").sort(quantity, "variant")
        unit = "points" if quantity.endswith("suboptimality") else "%"
        name = quantity.replace("pra_", "PRA* ").replace("simple_", "simple ")
        rows.append([f"{name}, {unit}", *ranked.row(0), *ranked.row(-1)])
    columns = [Column("difference"), Column("lowest", "+.2f"), Column("at"), Column("highest", "+.2f"), Column("at")]
    return Table("differences", "Measured less published", columns, rows)


def _correlations(results: Results) -> Table:
    tables = results.tables
    cliques = results.cliques
    published = published_tables()
    measured = summary.correlations(tables, "d_E", cliques)
    with_d = summary.correlations(tables, "d", cliques)
    same = published.join(tables, "variant", "semi")
    rows = [("measured", *measured.values()), ("measured, with d for d_E", *with_d.values())]
    if not results.on_graphs:
        rows.append(("published", *summary.PUBLISHED_CORRELATIONS))
        rows.append(("from the published tables", *summary.correlations(published).values()))
    elif len(same) == len(tables):
        rows.append(("the same variants in the paper", *summary.correlations(same, "d_E", cliques).values()))
    note = NOTES["correlations"].format(cliques=cliques)
    if len(tables) >= 3:
        by_chance = summary.chance_correlation(len(tables))
        note += f" With {len(tables)} variants, chance alone exceeds ±{by_chance:.2f} once in 20."
    else:
        note += " It needs three variants or more."
    headers = [f"{'PRA*' if name == 'pra' else name}, {point}" for name, point in measured]
    columns = [Column("r"), *(Column(header, ".2f") for header in headers)]
    return Table("correlations", "How well the measures predict work", columns, rows, note)
