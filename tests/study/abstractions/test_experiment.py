import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from agentsearch_gym.agents.abstraction import PAPER_VARIANTS, build_hierarchy
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.abstractions.experiment import Experiment, MeasureVariant, long_problems
from agentsearch_gym.study.abstractions.report import report
from agentsearch_gym.study.abstractions.summary import Results, differences
from agentsearch_gym.study.store.older_formats import open_results
from tests.grid.buckets import problems_in_buckets


def results_of(experiment, out, workers=0):
    return Results(experiment.run(out, workers=workers))


@pytest.mark.filterwarnings("ignore::agentsearch_gym.errors.InputWarning")
def test_a_dozen_of_the_papers_maps_come_near_its_tables(movingai, tmp_path):
    names = [f"bg512/AR{number:04}SR" for number in (11, 41, 201, 302, 400, 505, 602, 704)]
    names += [f"wc3maps512/{name}" for name in ("battleground", "duskwood", "icecrown", "riverrun")]
    scenarios = [problems_in_buckets(name, 20, 60, 127) for name in names]
    maps = [(each.maps[0], each) for each in scenarios]
    results = results_of(Experiment(["bg512", "wc3maps512"], maps, list(PAPER_VARIANTS), 10**6, 0), tmp_path)
    gaps = differences(results.tables)
    assert len(gaps) == 19
    # The limits for all 111 maps, widened for queries, since so few problems scatter more.
    limits = {"n": 10, "d": 10, "d_E": 5, "pra_nodes": 18, "simple_nodes": 17}
    limits |= {"pra_suboptimality": 0.5, "simple_suboptimality": 10}
    assert {name: gaps[name].abs().max() for name in limits if gaps[name].abs().max() > limits[name]} == {}
    assert "differences" in [getattr(block, "name", None) for block in report(results).blocks]


def test_the_tables_are_what_direct_queries_give(tmp_path):
    experiment = Experiment.on(["dungeon-96.map"], ["ra(1)"], problems=30, sample=10, seed=3)
    [(grid_map, problems)] = experiment.maps
    hierarchy = build_hierarchy(grid_map, "RA(1)", 3)
    routes = [hierarchy.find_path(each.start, each.goal, refinement="simple", ties="arbitrary") for each in problems]
    optima, costs = np.array([each.optimal_cost for each in problems]), np.array([each.cost for each in routes])
    row = results_of(experiment, tmp_path).tables.row(0, named=True)
    assert (row["variant"], row["n"], row["d_E"]) == ("RA(1)", hierarchy.n, hierarchy.d_E)
    assert row["simple_nodes"] == pytest.approx(np.mean([routes[each].expansions for each in optima.argsort()[-3:]]))
    assert row["simple_suboptimality"] == pytest.approx(100 * (costs[::3].sum() / optima[::3].sum() - 1))
    assert row["simple_mean_suboptimality"] == pytest.approx(100 * (np.mean(costs[::3] / optima[::3]) - 1))


def test_the_papers_bucket_counts_as_long_where_it_has_enough_problems():
    assert long_problems(np.array([507.9, *[508] * 5, *[511.9] * 5, 512])).tolist() == [False, *[True] * 10, False]
    assert np.flatnonzero(long_problems(np.arange(20.0) * 30)).tolist() == [18, 19]


def test_a_failed_map_is_left_out_for_every_variant_and_a_resumed_run_mends_it(tmp_path, monkeypatch):
    experiment = Experiment.on(["maze-32", "dungeon-96"], ["CA(n)", "NLA(3)"])
    whole = results_of(experiment, tmp_path / "whole", workers=2)
    compute, computed = MeasureVariant.compute, []

    def failing(task):
        if (task.map.name, task.variant) == ("dungeon-96.map", "NLA(3)") and not computed:
            raise MemoryError("no room")
        return compute(task)

    monkeypatch.setattr(MeasureVariant, "compute", failing)
    broken = results_of(experiment, tmp_path / "out")
    assert broken.hierarchies["map"].to_list() == ["maze-32.map"] * 2
    assert "NLA(3) failed on dungeon-96.map: MemoryError: no room" in report(broken).blocks

    monkeypatch.setattr(MeasureVariant, "compute", lambda task: computed.append(task.variant) or compute(task))
    shutil.rmtree(tmp_path / "out" / "optima" / "parts")
    resumed = results_of(experiment, tmp_path / "out")
    assert computed == ["NLA(3)"]
    assert resumed.queries.equals(whole.queries)
    assert resumed.tables.equals(whole.tables)


def test_a_folder_of_another_experiment_is_refused(tmp_path):
    Experiment.on(["maze-32"], ["CA(n)"]).run(tmp_path, workers=0)
    with pytest.raises(InputError, match="differs in seed"):
        Experiment.on(["maze-32"], ["CA(n)"], seed=1).run(tmp_path, workers=0)


def test_twin_maps_count_twice_as_in_the_paper(movingai):
    [(first, _), (second, _)] = Experiment.on(["bg512/AR0331SR", "bg512/AR0526SR"]).maps
    assert first == second


@pytest.mark.parametrize("stored", ["format-2", "format-3"])
def test_later_formats_still_open(stored):
    results = Results(open_results(Path(__file__).parent / "stored" / stored))
    assert results.tables["variant"].to_list() == ["CA(n)"]
    assert results.tables["n"][0] == pytest.approx(1.99, abs=0.005)


def test_on_graphs_the_tables_are_what_direct_queries_give(tmp_path):
    towns = ["streets-8-1", "streets-20-2"]
    results = results_of(Experiment.on(towns, ["LA(3,i)"], problems=30, seed=3), tmp_path)
    expansions = []
    for name in towns:
        hierarchy = build_hierarchy(name, "LA(3,i)", 3)
        graph = nx.from_scipy_sparse_array(hierarchy.network.matrix())
        rows = results.queries.filter(map=name).sort("optimal_cost")
        routes = [hierarchy.find_path(*ends, ties="arbitrary") for ends in rows["start", "goal"].rows()]
        optima = [nx.dijkstra_path_length(graph, each.nodes[0], each.nodes[-1]) for each in routes]
        assert rows["optimal_cost"].to_list() == pytest.approx(optima)
        assert rows["pra_cost"].to_list() == [each.cost for each in routes]
        expansions += [each.expansions for each in routes[-3:]]
    assert results.tables["pra_nodes"].item() == pytest.approx(np.mean(expansions))
