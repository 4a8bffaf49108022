"""A study may grow, shrink or change in its folder, and folders may be joined."""

import logging
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

from agentsearch_gym import InputError, load_curves, load_results, load_scenario, make_agent, run_study, run_trials
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.study.plan.plan import StudyPlan
from agentsearch_gym.study.plan.study_file import StudyFile
from agentsearch_gym.study.store.joining import read_folders

pytestmark = pytest.mark.usefixtures("unsaved_figures")

STORED = Path(__file__).parent / "stored"
SMALL = {"scenario": "maze-32", "sample": 3, "agents": ["lrta"], "max_trials": 3}
POLICIES = """
import numpy as np
from agentsearch_gym.learning import Policy

def drawn(seen):
    return np.random.randint(8)

def steady(seen):
    return np.where(seen["goal"][:, 0] > seen["position"][:, 0], 2, 4)

class SharedGenerator(Policy):
    def begin_problems(self, briefings):
        self.generator = np.random.default_rng(0)

    def choose(self, inputs, masks, rows, fresh):
        return self.generator.integers(8, size=len(rows))
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda out="out", **keys: load_results(run_study(SMALL | keys, out, workers=0, report=False))


def kept(before, after):
    """Count the runs that were not played again, which their timings show."""
    return len(before.join(after, on=["problem", "start_x", "start_y", "total_cost", "seconds"]))


@pytest.mark.parametrize(
    ("first", "more"),
    [
        ({}, {"sample": 5}),
        ({}, {"agents": ["ribs", "lrta"]}),
        ({}, {"sensing_radius": [1, 5]}),
        ({}, {"scenario": ["caves-128", "maze-32"]}),
        ({"sample": None, "buckets": [10]}, {"buckets": [3, 10]}),
        ({"scenario": "rooms", "size": 12, "seed": 3}, {"sample": 5, "size": [10, 12]}),
        ({"scenario": "open.map"}, {"sample": 105}),
        ({"scenario": "corner", "size": [12, 16]}, {"size": [8, 12, 16]}),
        ({"scenario": "open.map", "keep": True, "agents": "lrta:heuristic=zero"}, {"sample": 5}),
        ({"agents": "policies:drawn", "trials": 2}, {"sample": 5}),
        ({"agents": "policies:steady:batched=true", "trials": 2}, {"sample": 5}),
        ({"agents": "policies:SharedGenerator", "trials": 2}, {"sample": 5}),
    ],
    ids=str,
)
def test_a_grown_study_runs_only_what_is_new_and_equals_one_run_in_one_go(run, untimed, first, more):
    Path("policies.py").write_text(POLICIES)
    Path("open.map").write_text("type octile\nheight 20\nwidth 20\nmap\n" + ("." * 20 + "\n") * 20)
    before, after = run(**first), run(**first | more)
    assert len(after) > len(before) == kept(before, after)
    assert after["error"].count() == 0
    run("whole", **first | more)
    assert untimed("out") == untimed("whole")


def test_a_study_that_shrinks_loses_nothing(run):
    large = run(sample=5, agents=["lrta", "ribs"])
    small = run()
    assert len(small) == kept(small, large) == 3
    assert load_curves("out")["run"].unique().to_list() == [0, 1, 2]
    assert load_results("out/earlier/1").equals(large)
    assert run(sample=5, agents=["lrta", "ribs"]).equals(large)
    with pytest.raises(InputError, match="can only be read"):
        run("out/earlier/1")


@pytest.mark.parametrize(
    "spelling",
    [
        "flrta:weight=10.0, lookahead=10",
        "agentsearch_gym.agents.flrta:FLRTAStar:weight=10",
        {"agent": "flrta", "label": "Mine", "weight": [10]},
    ],
    ids=str,
)
def test_an_agent_is_the_same_however_it_is_spelt(run, spelling):
    before, after = run(agents="flrta:weight=10"), run(agents=[spelling])
    assert kept(before, after) == 3
    assert after["agent"][0] == (spelling if isinstance(spelling, str) else "Mine")
    assert kept(before, run(agents="flrta:weight=9")) == 0


def test_a_problem_is_known_by_its_content_and_may_be_listed_twice(corridor, run):
    scen = corridor().with_name("corridor.scen")
    before = run(scenario=scen, sample=None)
    header, *rows = scen.read_text().splitlines()
    scen.write_text("\n".join([header, *reversed(rows), rows[0]]))
    after = run(scenario=scen, sample=None)
    assert after["problem"].to_list() == list(range(9))
    assert after["seconds"].to_list() == [*before["seconds"].reverse(), before["seconds"][0]]
    assert load_curves("out").filter(trial=1)["cost"].to_list() == [2, 3, 4, 5, 6, 7, 8, 9, 9]
    scen.with_name("corridor.map").write_text("type octile\nheight 2\nwidth 10\nmap\n..........\n..........\n")
    scen.write_text(scen.read_text().replace(" 10 1 ", " 10 2 "))
    assert not {*run(scenario=scen, sample=None).select("^.*seconds$").rows()} & {*before.select("^.*seconds$").rows()}


def test_under_keep_one_agent_plays_each_maps_problems_in_order(run, untimed):
    study = {"scenario": "bundled", "keep": [False, True], "max_trials": 1, "agents": "lss-lrta"}
    run(**study, sample=6)
    fresh, keeping = run(**study, sample=14).partition_by("keep")
    agents, expected = {}, []
    for problem in load_scenario("bundled").sample(14, 0):
        agent = agents.setdefault(problem.map.name, make_agent("lss-lrta"))
        expected.append(run_trials(GridEnv(scenario=[problem]), agent, max_trials=1, keep=True).total_cost)
    assert keeping["total_cost"].to_list() == expected != fresh["total_cost"].to_list()
    run("whole", **study, sample=14)
    assert untimed("out") == untimed("whole")


def test_problem_is_the_index_in_the_whole_scenario(run):
    whole = load_scenario("maze-32")
    for number, *ends in run(buckets=[3, 5]).select("problem", "start_x", "start_y", "goal_x", "goal_y").rows():
        assert (*whole[number].start, *whole[number].goal) == tuple(ends)


def test_each_parameter_is_a_column(run):
    Path("odd.py").write_text(
        "from agentsearch_gym import make_agent\n"
        "def make(lookahead=1, stop='early', agent_stop=1, mode=0, flag=True, hook=print): return make_agent('lrta')"
    )
    runs = run(sample=1, agents=["lrta", "lss-lrta:lookahead=4", "odd:make:lookahead=1.5", "odd:make:mode=fast"])
    assert runs["lookahead"].to_list() == [None, 4.0, 1.5, 1.0]
    assert runs["mode"].to_list() == [None, None, "0", "fast"]
    assert runs.select("stop", "agent_stop", "agent_agent_stop", "flag").row(3) == ("max_trials", 1, "early", True)
    assert "hook" not in runs.columns


def test_a_subclass_is_not_printed_under_its_bases_name(run):
    Path("mine.py").write_text("from agentsearch_gym.agents.lrta import LRTAStar\nclass Mine(LRTAStar): pass")
    run(sample=1, agents=["lrta", "mine:Mine", {"agent": "lss-lrta", "label": "Ours", "lookahead": [1, 2]}])
    assert [each.algorithm for each in read_folders("out").series] == ["LRTA*", "mine:Mine", "Ours", "Ours"]
    assert [(each.real_time, each.agent_centered) for each in read_folders("out").series] == [(True, True)] * 4
    assert [each.algorithm for each in read_folders(STORED / "format-1").series] == ["LRTA*", "f-LRTA*"]


def test_the_counts_and_an_agents_own_reach_the_runs_and_the_curves(corridor, run):
    study = corridor()
    own = "\n    counters = ('steps',)\n    def act(self, _):\n        self.tally.steps += 0.5\n        return EAST\n"
    Path("counted.py").write_text(
        f"from agentsearch_gym import Agent\nEAST = 2\nclass Own(Agent):\n    def prepare(self, _): pass{own}"
    )
    agents = ["lrta", "counted:Own"]
    runs = run(
        scenario=study.with_name("corridor.scen"),
        buckets=2,
        sample=1,
        agents=agents,
        trials=2,
        work_per_move=[1, "none"],
    )
    moves = runs["first_moves"][0]
    # LRTA* expands one node and updates one for each move, so with one unit a move it waits once each time.
    assert runs.select("work_per_move", "first_work", "total_waits", "first_game_time", "total_steps").rows() == [
        (1, 2 * moves, 2 * moves, 2 * moves, None),
        (None, 2 * moves, None, None, None),
        (1, None, None, None, moves),
        (None, None, None, None, moves),
    ]
    sums = load_curves("out").group_by("run").agg(pl.all().sum()).sort("run")
    for name in ("generated", "updates", "work", "waits", "game_time", "steps"):
        assert sums[name].to_list() == runs[f"total_{name}"].fill_null(0).to_list()


@pytest.mark.parametrize("table", ["runs", "curves", "tasks"])
@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:50] + b"?" + data[51:], None])
def test_a_damaged_part_is_named_and_run_again(run, untimed, caplog, table, damage):
    run()
    whole, part = untimed("out"), min(Path("out/parts").iterdir())
    file = part / f"{table}.parquet"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(InputError, match=f"{part.name} is damaged"):
        load_results("out")
    run()
    assert f"{part} is damaged" in caplog.text
    assert untimed("out") == whole


def test_a_copied_part_counts_once(run):
    runs, curves, part = run(), load_curves("out"), min(Path("out/parts").iterdir())
    for name in (f"{part.name} copy", "000007", part.name.replace("000001", "000008")):
        shutil.copytree(part, part.with_name(name))
    assert run().equals(runs)
    assert load_curves("out").equals(curves)


def test_joined_folders_equal_one_study(run, untimed, cli):
    run("a", sample=None, buckets=[10], agents=["lrta", "ribs"])
    run("b", sample=None, buckets=[3, 10], agents=["lrta"])
    run("c", sample=None, buckets=[3], agents=["ribs"])
    run("whole", sample=None, buckets=[3, 10], agents=["lrta", "ribs"])
    assert untimed(["a", "b", "c", "a"]) == untimed("whole")
    assert read_folders(["c", "a"]).problem_sets == read_folders("whole").problem_sets
    assert cli("report", "a", "b", "c", "--out", "joined")[0] == 0
    assert len(pl.read_csv("joined/runs.csv")) == len(load_results("whole"))


def test_sets_of_the_same_size_are_pooled(run):
    run("a", scenario="corner", size=[8, 12])
    run("b", scenario="corner", size=[10, 14])
    assert load_results(["a", "b"])["problem"].to_list() == [8, 10, 12, 14]


def test_what_only_shares_a_name_is_not_pooled(run, corridor):
    run("a", agents=[{"agent": "lrta", "label": "mine"}])
    run("b", agents=[{"agent": "ribs", "label": "mine"}])
    assert [each.agent for each in read_folders(["a", "b"]).series] == ["mine", "mine [b]"]
    scen = corridor().with_name("corridor.scen")
    run("c", scenario=scen)
    scen.write_text(scen.read_text().replace(" 9 0 ", " 8 0 "))
    run("d", scenario=scen)
    assert [each.name for each in read_folders(["c", "d"]).problem_sets] == [str(scen), f"{scen} [d]"]


@pytest.mark.parametrize(("wall", "scenarios"), [((0, 0), ["floor.npy"]), ((5, 5), ["floor.npy", "floor.npy [b]"])])
def test_joined_folders_know_a_map_by_its_content(run, wall, scenarios):
    for seed, (out, cell) in enumerate({"a": (0, 0), "b": wall}.items()):
        walls = np.zeros((12, 12), bool)
        walls[cell] = True
        np.save("floor.npy", walls)
        run(out, scenario="floor.npy", seed=seed)
    runs = load_results(["a", "b"])
    assert runs["scenario"].unique(maintain_order=True).to_list() == scenarios
    assert (len(runs), runs["map"].n_unique(), runs["map_key"].n_unique()) == (6, 1, len(scenarios))


def test_any_agent_that_records_its_training_is_checked_against_the_maps(run):
    Path("taught.py").write_text(
        "from agentsearch_gym import make_agent\n"
        "from agentsearch_gym.envs.provenance import TrainingMaps\n"
        "def make(name, whole):\n"
        "    agent = make_agent('lrta')\n"
        "    agent.training_maps = TrainingMaps(maps={'': name}, is_whole=whole)\n"
        "    return agent\n"
    )
    run(agents=["lrta", "taught:make:name=maze-32.map,whole=true", "taught:make:name=other.map,whole=false"])
    training = [each.information[2:] for each in read_folders("out").series]
    assert training == [(None, True), (["maze-32.map"], True), ([], False)]


def test_a_table_of_estimates_leaves_even_a_recorded_training_unknown(run):
    np.save("h.npy", np.zeros((12, 12)))
    study = {"scenario": "rooms", "size": 12, "sample": 1, "agents": ["learned-lrta", "learned-lrta:heuristic=h.npy"]}
    plan = StudyPlan(StudyFile.read(study))
    assert [each.information.is_recorded for each in plan.records] == [True, False]


def test_a_study_run_into_a_folder_of_format_2_plays_its_runs_again_and_joins_none(run):
    shutil.copytree(STORED / "format-2", "out")
    old = load_results("out")
    assert old.select("memory_bytes", "first_cpu_seconds", "cpu_seconds").count().row(0) == (0, 0, 0)
    new = run(sample=2, max_trials="none", work_per_move=4)
    assert (kept(old, new), new["cpu_seconds"].count(), new["memory_bytes"].count()) == (0, 2, 2)
    assert load_results("out/earlier/2").equals(old)
    with pytest.raises(InputError, match="format 2"):
        load_results(["out", "out/earlier/2"])


def test_a_study_run_into_a_folder_of_format_1_loses_and_mixes_nothing(run, snapshot, caplog, cli):
    caplog.set_level(logging.INFO, "agentsearch_gym")
    shutil.copytree(STORED / "format-1", "out")
    old, curves, parts = load_results("out"), load_curves("out"), snapshot(Path("out/parts"))
    new = run(sample=2)
    assert (old["counting"].to_list(), new["counting"].to_list()) == ([1] * 4, [3] * 2)
    assert str(Path("out/earlier/1")) in caplog.text
    assert snapshot(Path("out/parts")).items() > parts.items()
    assert load_results("out/earlier/1").equals(old)
    assert load_curves("out/earlier/1").equals(curves)
    assert cli("report", "out/earlier/1")[0] == 0
    with pytest.raises(InputError, match="format 1"):
        load_results(["out", "out/earlier/1"])


def test_format_1_loads_whole_and_a_copied_part_counts_once(tmp_path):
    folder = shutil.copytree(STORED / "format-1", tmp_path / "old")
    expected = {name: pl.read_parquet(folder / f"parts/*/{name}.parquet").drop("task") for name in ("runs", "curves")}
    shutil.copytree(folder / "parts/000001", folder / "parts/000003")
    assert load_results(folder).select(expected["runs"].columns).equals(expected["runs"])
    assert load_curves(folder).equals(expected["curves"])
    assert load_results([folder, folder]).equals(load_results(folder))


def test_results_of_format_2_still_open(tmp_path, cli):
    folder = shutil.copytree(STORED / "format-2", tmp_path / "stored")
    runs = load_results(folder)
    assert runs.select("agent", "lookahead", "total_cost", "counting").rows() == [
        ("lrta", None, 1229.0, 2),
        ("lrta", None, 93170.0, 2),
        ("flrta:lookahead=3", 3, 150.0, 2),
        ("flrta:lookahead=3", 3, 25578.0, 2),
    ]
    assert load_curves(folder).group_by("run").sum().sort("run")["cost"].to_list() == runs["total_cost"].to_list()
    assert load_results(folder / "earlier/1")["total_cost"].to_list() == [1229.0, 93170.0]
    assert cli("report", folder)[0] == 0


def test_results_of_format_3_still_open(tmp_path, cli):
    folder = shutil.copytree(STORED / "format-3", tmp_path / "stored")
    study = read_folders(folder)
    assert [(each.agent, each.recipe, each.counting) for each in study.series] == [
        ("lss-lrta:lookahead=3", None, 3),
        ("random:seed=0", "random", 3),
        ("random:seed=1", "random", 3),
    ]
    assert (study.problem_sets[0].cost, study.runs["map_key"].unique().item()) == ("length", "5a441fd99204669f")
    assert study.runs["total_cost"].to_list() == [480, 480, 960, 1600, 1920, 640]
    assert study.runs.select("total_game_time", "memory_bytes").row(0) == (960, 796)
    assert load_curves(folder)["cost"].sum() == 6080
    assert cli("report", folder, "--baseline", "lss-lrta")[0] == 0


def test_a_graphs_cost_attribute_is_stored(run):
    ring = nx.cycle_graph(6)
    nx.set_edge_attributes(ring, 80.0, "length")
    nx.write_graphml(ring, "ring.graphml")
    run(scenario=["ring.graphml", "maze-32"], sample=1)
    assert [each.cost for each in read_folders("out").problem_sets] == ["length", None]
