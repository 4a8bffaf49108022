"""A policy with a search agent as its backup."""

import pickle
import shlex
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import agentsearch_gym as asg
from agentsearch_gym import InputError, Navigator, make_agent, run_trials
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.learning import NeuralPolicy
from agentsearch_gym.study.replay import replay
from agentsearch_gym.testing import check_agent
from agentsearch_gym.testing.worlds import check_world, other_graphs, other_grids

pytestmark = pytest.mark.usefixtures("unsaved_figures")


def stuck(observation):
    return 0


def circling(observation, action_mask):
    return np.argmax(action_mask)


class Wandering:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def __call__(self, observation, action_mask):
        return self.random.choice(np.flatnonzero(action_mask))


def anywhere(function, space, **pairing):
    return make_agent(function, terrain=space == "terrain", **pairing)


def show_the_same(one, other, actions):
    visible = [[env.reset()[0]["visible"], *(env.step(each)[0]["visible"] for each in actions)] for env in (one, other)]
    return np.array_equal(*visible)


def check_random_problem(space, number, backup):
    """Check that the pair converges as its backup does, alike in both loops, and whatever it has not sensed."""
    _, problem, settings = check_world(space, number)
    env = partial(env_for, **settings)
    try:
        alone = run_trials(env(problem), make_agent(backup), max_moves=10**6)
    except InputError:  # such as a planner that must be given the map
        return False

    def pair():
        policy = (stuck, circling, Wandering(number))[number // 6 % 3]
        return anywhere(policy, space, backup=backup, patience=(1, 3, 10, 40)[number // 18 % 4])

    run = run_trials(env(problem), pair(), max_moves=10**6, work_per_move=5, record=True)
    assert run.compiled
    assert run.reached.all()
    assert run.converged or not alone.converged
    assert not pair().optimal or run.final_cost == pytest.approx(run.optimal_cost)
    assert not run.counters["policy_moves"][1:].any()

    plain = run_trials(env(problem), pair(), max_trials=3, work_per_move=5, record=True, compiled=False)
    assert plain.recorded_moves.tolist() == run.recorded_moves[: plain.moves.sum()].tolist()
    for name, values in plain.curve().items():
        assert values == pytest.approx(run.curve()[name][:3]), name
    assert plain.peak_work.tolist() == run.peak_work[:3].tolist()
    assert plain.total_cells == run.total_cells or run.trials > 3

    sensed = env(problem)
    first = run_trials(sensed, pair(), max_trials=1, record=True)
    for variant in other_graphs(sensed) if space == "graph" else other_grids(sensed):
        if settings.get("line_of_sight") and not show_the_same(env(problem), env(variant), first.recorded_moves):
            continue  # A hidden wall can hide another cell, and that shows in `visible`.
        other = run_trials(env(variant), pair(), max_trials=1, record=True)
        assert other.recorded_moves.tolist() == first.recorded_moves.tolist()
    return True


@pytest.mark.xdist_group("grid")  # it compiles other versions of these agents
@pytest.mark.parametrize(
    ("space", "backup"), [("grid", "sector-lrta"), ("grid", "flrta"), ("terrain", "lss-lrta"), ("graph", "dstar-lite")]
)
def test_any_policy_arrives_and_converges_by_observation_alone(space, backup):
    for number in range(0, 72, 5):
        assert check_random_problem(space, number, backup)


@pytest.mark.parametrize(("radius", "moves"), [(1, 3 + 2), (None, 4 + 2)])
def test_the_backup_takes_over_once_patience_has_run_out(radius, moves):
    env = gym.make("AgentSearch/Grid-v0", map=np.zeros((5, 9), bool), start=(0, 4), goal=(8, 4), sensing_radius=radius)
    run = run_trials(env, make_agent(stuck, backup="flrta", patience=2), max_trials=1)
    assert run.counters["policy_moves"].tolist() == [moves]
    assert run.costs[0] == pytest.approx(moves + 4 + 4 * 2**0.5)
    assert run.expansions[0] > 0
    assert not run.converged


@pytest.mark.parametrize("space", ["grid", "graph"])
def test_the_backup_knows_what_the_policy_saw(space):
    _, problem, _ = check_world(space, 1)
    env, pair = env_for(problem, sensing_radius=1), make_agent(Wandering(0), backup="lss-lrta", patience=100)
    run = run_trials(env, pair, max_moves=12, record=True)
    assert run.counters["policy_moves"].tolist() == [12]
    left_behind = run.places()[:-1]
    if space == "graph":
        assert set(np.flatnonzero(pair.backup.driver.space.stood_on)) == set(left_behind)
    else:
        assert all(pair.believed_map()[y, x] == 0 for x, y in left_behind)


def test_a_pair_keeps_the_contract_of_an_agent():
    check_agent(lambda: make_agent(circling, backup="flrta"), problems=3)


def test_every_kind_of_policy_takes_a_backup():
    env = gym.make("AgentSearch/Grid-v0", scenario=[asg.generate_problem("maze", 16)])
    for policy in ("neural", NeuralPolicy, NeuralPolicy(), "greedy"):
        assert run_trials(env, make_agent(policy, backup=make_agent("flrta"))).converged
    with pytest.warns(UserWarning, match="names no move"):
        run = run_trials(env, make_agent(lambda text: "?", text=True, backup="flrta", patience=3))
    assert run.converged
    assert run.counters["invalid_replies"].sum() == run.counters["policy_moves"].sum() == 3


def test_a_backup_has_parameters_and_claims_of_its_own():
    pair = make_agent("neural:backup=(flrta:lookahead=7,weight=2),patience=5")
    assert (pair.backup.lookahead, pair.backup.weight, pair.patience) == (7, 2, 5)
    assert (pair.real_time, pair.spaces, pair.converges) == (None, ("grid",), True)
    assert make_agent("neural:backup=dstar-lite").real_time is False
    assert not make_agent("neural:backup=sector-lrta:prove=false").optimal


def test_a_factory_keeps_its_own_parameters_of_those_names():
    def factory(patience, backup=1):
        return make_agent("flrta", lookahead=patience + backup)

    assert make_agent(factory, patience=3, backup=4).lookahead == 7


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("neural:backup=greedy", "never converges"),
        ("neural:backup=(neural:backup=flrta)", "not compiled"),
        ("neural:backup=flrat", "its backup.*flrta"),
        ("neural:backup=flrta,patience=0", "patience"),
        ("neural:patience=3", "with a backup"),
        ("lrta:backup=flrta", "converges by itself"),
    ],
)
def test_a_backup_that_cannot_serve_is_refused_in_one_line(spec, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        make_agent(spec)
    assert "\n" not in str(refusal.value)


def test_a_backup_for_other_worlds_is_refused_before_the_policy_is_asked():
    with pytest.raises(InputError, match="no terrain world"):
        make_agent(stuck, terrain=True, backup="sector-lrta")
    with pytest.raises(InputError, match="graph world"):
        run_trials(gym.make("AgentSearch/Graph-v0"), make_agent(lambda _: 1 / 0, backup="sector-lrta"))


def test_under_keep_the_policy_begins_each_problem():
    pair = make_agent(circling, backup="flrta")
    for problem in list(asg.load_scenario("dungeon-96"))[10:13]:
        run = run_trials(env_for(problem), pair, keep=True)
        assert run.counters["policy_moves"][0] > 0
        assert run.final_cost == pytest.approx(run.optimal_cost)


def test_a_navigator_with_a_stuck_policy_arrives():
    problem = asg.generate_problem("maze", 16)
    unit = Navigator(make_agent(stuck, backup="flrta"), map=problem.map, goal=problem.start)
    here = problem.start
    for goal in (problem.goal, problem.start):
        unit = pickle.loads(pickle.dumps(unit))
        unit.goal = goal
        for _ in range(2000):
            here = unit.step(here)
        assert here == goal


MINE = """
from agentsearch_gym.agents import FLRTAStar

def north(observation):
    return 0

def searcher(lookahead=3):
    return FLRTAStar(lookahead=lookahead)
"""


def test_a_study_plays_reports_and_replays_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "backed.py").write_text(MINE)
    np.save(tmp_path / "zeros.npy", np.zeros((32, 32)))
    agents = [
        "flrta",
        "neural:backup=sector-lrta",
        "neural:backup=backed:searcher:lookahead=5",
        {"agent": "backed:north", "backup": "lrta:heuristic=zeros.npy", "patience": 3},
    ]
    study = {"scenario": "suite-v1/maze", "sample": 3, "agents": agents}
    folder = asg.run_study(study, tmp_path / "out", workers=1)
    results = asg.load_results(folder)
    assert results["final_optimal"].to_list() == [True] * 12
    assert "In Neural + Sector-LRTA" in (folder / "report.md").read_text()
    for row in results.group_by("agent").first().iter_rows(named=True):
        assert replay(folder, row["run"], None)[1].total_cost == row["total_cost"]

    np.save(tmp_path / "zeros.npy", np.ones((32, 32)))
    again = asg.load_results(asg.run_study(study, folder, workers=1, report=False))
    assert (again["seconds"] != results["seconds"]).to_list() == [
        "zeros.npy" in label for label in results["agent"].to_list()
    ]


def test_evaluate_prints_a_command_that_solves_what_the_policy_did_not(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lost.py").write_text(MINE)
    options = ["--on", "suite-v1/maze", "--against", "flrta", "--problems", "2"]
    options += ["--out", "my results", "--workers", "1"]
    _, alone, _ = cli("evaluate", "lost:north:visits=false", *options)
    command = shlex.split(alone.splitlines()[-1])
    assert command == ["agentsearch", "evaluate", "lost:north:visits=false,backup=sector-lrta", *options]
    _, backed, _ = cli(*command[1:])
    assert "the policy makes" in " ".join(backed.split())
    assert "unsolved" not in backed
    assert "agentsearch evaluate" not in backed
