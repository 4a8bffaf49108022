"""Studies of recovery from a change, and studies under doors and slips."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import shortest_path

from agentsearch_gym import InputError, Problem, load_curves, load_results, run_study
from agentsearch_gym.study.plan.plan import StudyPlan
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.study.plan.study_file import StudyFile
from agentsearch_gym.study.plan.walls import wall_across
from agentsearch_gym.study.statistics import AT_LEAST
from tests.study.reports import by_agent, parts_of

AGENTS = '''
import numpy as np
from agentsearch_gym import Agent
from agentsearch_gym.learning import FunctionPolicy

STEPS = (0, -1), (1, 0), (0, 1), (-1, 0)


class Planner(Agent):
    """Searches its map before every move. If it is stubborn or on the ring, it never believes that a wall has gone."""

    def __init__(self, stubborn=False, effort=1):
        self.stubborn, self.effort = stubborn, effort

    def prepare(self, briefing):
        self.walls, self.stubborn = set(), self.stubborn or briefing.shape == (5, 9)

    def act(self, observation):
        (x, y), window, before = observation["position"].tolist(), observation["window"], set(self.walls)
        for (row, column), cell in np.ndenumerate(window):
            place = x + column - len(window) // 2, y + row - len(window) // 2
            self.walls.add(place) if cell else self.stubborn or self.walls.discard(place)
        self.tally.changed |= self.walls != before
        self.tally.generated += 1
        self.tally.expansions += self.effort
        (height, width), queue, seen = self.briefing.shape, [self.briefing.goal], set(self.walls)
        for here in queue:
            for action, (dx, dy) in enumerate(STEPS):
                if (near := (here[0] - dx, here[1] - dy)) == (x, y):
                    return action
                if near not in seen and 0 <= near[0] < width and 0 <= near[1] < height:
                    seen.add(near)
                    queue.append(near)
        self.walls.clear()
        return 0


class Restless(Planner):
    converges = False


def east():
    return FunctionPolicy(lambda seen: np.ones(len(seen["goal"]), int), batched=True)
'''
PLANNER, SLOW, STUBBORN = "planner:Planner", "planner:Planner:effort=30", "planner:Planner:stubborn=true"
HALL = ["." * 20] * 7
RING = [".........", ".@@@@@@@.", ".@@@@@@@.", ".@@@@@@@.", "........."]
LANE = ["....."]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Return a function that describes a study: of 12 walks along an open hall, and of any other problems."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planner.py").write_text(AGENTS)
    for name, rows in {"hall": HALL, "ring": RING, "lane": LANE}.items():
        heading = f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n"
        (tmp_path / f"{name}.map").write_text(heading + "\n".join(rows) + "\n")
    others = {"ring": "9 5 0 0 8 0 8", "lane": "5 1 0 0 4 0 4"}

    def describe(*more, halls=12, **keys):
        rows = [f"hall.map 20 7 0 3 {8 + n} 3 {8 + n}" for n in range(halls)]
        rows += [f"{name}.map {others[name]}" for name in more]
        (tmp_path / "walks.scen").write_text("version 1\n" + "".join(f"0 {row}\n" for row in rows))
        return {"scenario": "walks.scen", "connectivity": 4, "sensing_radius": 1, "agents": [PLANNER]} | keys

    return describe


def results_of(study, out="out"):
    return load_results(run_study(study, out, workers=0, report=False))


def distance(blocked, start, goal):
    """Return the cost of a cheapest path with four moves, by SciPy."""
    y, x = np.indices(blocked.shape).reshape(2, -1)
    free = ~blocked.ravel()
    joined = (abs(x - x[:, None]) + abs(y - y[:, None]) == 1) & free & free[:, None]
    return shortest_path(joined, indices=start[1] * blocked.shape[1] + start[0])[goal[1] * blocked.shape[1] + goal[0]]


def test_a_wall_raises_the_optimum_and_is_found_wherever_one_cell_would_do():
    random, walled, without = np.random.default_rng(0), 0, 0
    while walled < 30 or without < 10:
        blocked = random.random((6, 7)) < 0.3
        start, goal = (0, int(random.integers(6))), (6, int(random.integers(6)))
        if (optimum := distance(blocked, start, goal)) == np.inf:
            continue
        if wall := wall_across(Problem(blocked, start, goal), RunSettings(connectivity=4)):
            left, top, right, bottom = wall
            assert not blocked[top : bottom + 1, left : right + 1].any()
            blocked[top : bottom + 1, left : right + 1] = True
            assert optimum < distance(blocked, start, goal) < np.inf
            walled += 1
        else:
            for one in np.eye(blocked.size, dtype=bool).reshape(-1, *blocked.shape):
                assert distance(blocked | one, start, goal) in (optimum, np.inf)
            without += 1


def test_every_agent_meets_the_same_wall_and_the_trials_after_it_are_stored_apart(study, cli):
    runs = results_of(study(halls=2, then=["block", "shortcut"], agents=[PLANNER, SLOW], work_per_move=10))
    assert runs["scenario"].unique().sort().to_list() == ["walks.scen, then block", "walks.scen, then shortcut"]
    # The path of 8 moves gets a wall of 5 cells across its middle, so the way round is 6 moves longer.
    first = runs.filter(problem=0)
    assert first.select("^wall_.*$").rows() == [(4, 1, 4, 5)] * 4
    assert first.select("optimal_cost", "recovery_optimal_cost").rows() == [(8, 14)] * 2 + [(14, 8)] * 2
    assert runs.filter(then="block").select(pl.all_horizontal("recovered", "recovery_final_optimal")).to_series().all()
    slow = runs.filter(agent=SLOW)
    assert (slow["recovery_game_time"] == 3 * slow["recovery_cost"]).all()
    curves = load_curves("out").join(runs.select("run", "trials"), on="run")
    after = curves.filter(pl.col("trial") > pl.col("trials")).group_by("run").agg(pl.sum("cost"), pl.len()).sort("run")
    assert after.select("cost", "len").rows() == runs.select("recovery_cost", "recovery_trials").rows()
    status, printed, _ = cli("replay", "out", 4)
    assert (status, "after the change" in printed) == (0, True)
    assert f"distance {runs['recovery_cost'][4]:.2f} in all" in printed


def test_an_agent_that_misses_the_shortcut_is_not_the_quickest_to_recover(study):
    keys = study("ring", "lane", then="shortcut", agents=[STUBBORN, PLANNER, SLOW], work_per_move=10)
    said, tables, plots = parts_of(keys, "out")
    means = dict(load_results("out").group_by("agent").agg(pl.mean("recovery_game_time")).rows())
    assert means[STUBBORN] < means[PLANNER]
    assert "in recovery: it wins 0 problems and loses 0, but runs that did not finish leave the ratio open" in said
    assert "leaving out 1 more whose path no wall lengthens" in said
    assert "no agent found the shortcut on 1 of 13 problems" in said
    assert "12 runs of planner:Planner, stubborn=true did not recover, 12 by missing the shortcut" in said
    assert by_agent(tables["ranking"], "place", stage="recovery") == {PLANNER: 1, SLOW: 2, STUBBORN: None}
    assert by_agent(tables["outcomes"], "recovered")[STUBBORN] == 0
    assert by_agent(tables["means"], "recovery game time")[STUBBORN].bound == AT_LEAST
    assert "worse" not in by_agent(tables["comparisons"], "verdict", stage="recovery").values()
    assert "stubborn" in plots["ranking"].figure.axes[0].get_yticklabels()[-1].get_text()
    last_trials = [line.get_ydata()[-1] for line in plots["curves"].figure.axes[0].lines]
    assert min(last_trials) == 1  # and not the cost of a trial after the change


def test_a_run_that_ends_before_the_change_is_a_bound_in_recovery(study):
    agents = [PLANNER, {"agent": SLOW, "max_moves": 24}]
    said, tables, _ = parts_of(study(then="block", agents=agents), "out")
    stops = load_results("out").filter(agent=SLOW)["recovery_stop"].to_list()
    assert stops == ["max_moves"] * 5 + [None] * 7
    assert "did not recover. " in said
    assert list(by_agent(tables["comparisons"], "verdict", stage="recovery").values()) == ["unclear"]


def test_a_shortcut_that_no_agent_finds_ranks_nobody(study):
    said, tables, _ = parts_of(study("ring", halls=0, then="shortcut", agents=[PLANNER, SLOW]), "out")
    assert "no agent found the shortcut on 1 of 1 problem," in said
    assert "Recovery" not in said
    assert not by_agent(tables["comparisons"], "verdict", stage="recovery")


def test_a_change_or_a_slip_makes_other_runs_and_none_is_played_twice(study):
    def played(**keys):
        results_of(study(halls=2, **keys))
        return len(pl.read_parquet("out/parts/*/tasks.parquet"))

    assert [played(), played(then="block"), played(then=["shortcut", "block"]), played(slip=[0, 0.2])] == [2, 4, 6, 8]
    assert [played(then="shortcut"), played(slip=0.2), played()] == [8] * 3
    assert "recovered" not in load_results("out").columns
    assert load_results(["out", "out/earlier/2"])["recovered"].to_list() == [None, None, True, True]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"then": "flood"}, "'block' or 'shortcut'"),
        ({"agents": ["planner:Restless"]}, "planner:Restless plays a fixed number of trials"),
        ({"slip": 0.1}, "fixed number of trials"),
        ({"keep": True}, "keeps what it learns"),
        ({"connectivity": [4, 8]}, "one connectivity"),
        ({"scenario": "lane.map"}, "no wall makes a path of"),
        ({"scenario": "doors", "sample": 1}, "does not apply among doors"),
        ({"scenario": "streets", "sample": 1, "connectivity": 8}, "only to grids"),
        ({"scenario": "streets", "sample": 1, "connectivity": 8, "agents": "lrta", "then": None, "slip": 0.1}, "slip"),
        ({"then": None, "slip": 2}, "chance from 0 to 1"),
    ],
)
def test_what_cannot_be_studied_is_refused(study, keys, message):
    with pytest.raises(InputError, match=message):
        results_of(study(halls=1, then="block") | keys)


@pytest.mark.parametrize("keys", [{"scenario": "doors", "size": 16, "sample": 2}, {"slip": 0.2}])
def test_under_doors_or_slips_the_trials_are_fixed_and_nothing_is_said_of_convergence(study, keys):
    said, tables, plots = parts_of(study(halls=2, agents=[PLANNER, SLOW], max_trials=3) | keys, "out")
    assert load_results("out").select("trials", "fixed_trials", "converged").rows() == [(3, 3, False)] * 4
    assert "the optimum is a lower bound" in said
    assert "cut off." not in said
    assert by_agent(tables["comparisons"], "verdict", stage="3-trials")
    assert "converg" not in said + " ".join(each.title + each.note for each in [*tables.values(), *plots.values()])


def test_agents_are_ranked_only_under_the_same_slip(study):
    agents = [PLANNER, {"agent": SLOW, "slip": 0.2}]
    said, *_ = parts_of(study(halls=2, agents=agents, trials=2), "out")
    assert "Over 2 trials, no slip: planner:Planner has 1.00 times the optimum." in said
    assert "Over 2 trials, slip 0.2: planner:Planner, effort=30 has" in said


def test_compare_takes_doors_and_slips(study, cli):
    for world in (["doors"], ["hall.map", "--slip", 0.2]):
        arguments = "compare", *world, "-a", PLANNER, "-n", 1, "--connectivity", 4, "--radius", 1
        status, printed, _ = cli(*arguments)
        assert (status, "Over 10 trials" in printed, "lower bound" in printed) == (0, True, True)
        assert "converg" not in printed
    (run,) = json.loads(cli(*arguments, "--json")[1])["agents"][0]["runs"]
    assert (run["slip"], run["trials"]) == (0.2, 10)
    assert run["total_cost"] > 10 * run["optimal_cost"]


@pytest.mark.parametrize("keys", [{"scenario": ["rooms", "doors"], "size": 8, "sample": 1}, {"slip": 1e-9}])
def test_a_policy_plays_alone_under_doors_or_slips(study, keys):
    assert StudyPlan(StudyFile.read(study(agents=["planner:east"]))).batched == [True]
    assert StudyPlan(StudyFile.read(study(agents=["planner:east"]) | keys)).batched == [False]


def test_an_agent_that_has_changed_only_in_its_recovery_is_played_again(study, monkeypatch):
    Path("planner.py").write_text(
        "import os\n" + AGENTS.replace("self.stubborn or briefing.shape == (5, 9)", "'STUBBORN' in os.environ")
    )
    first = results_of(study(halls=2, then="shortcut"))
    monkeypatch.setenv("STUBBORN", "")
    second = results_of(study(halls=2, then="shortcut"))
    assert second["total_cost"].equals(first["total_cost"])
    assert (first["recovered"].to_list(), second["recovered"].to_list()) == ([True] * 2, [False] * 2)
