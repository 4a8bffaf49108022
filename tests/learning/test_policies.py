import subprocess
import sys
import threading
from functools import partial

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from agentsearch_gym import (
    GraphProblem,
    InputError,
    Problem,
    generate_problem,
    load_graph,
    load_map,
    make_agent,
    run_trials,
)
from agentsearch_gym.core.registry import parse_agent
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning import (
    FunctionPolicy,
    Policy,
    features_for,
    record_demonstrations,
    run_batch_trials,
    with_aids,
)
from tests.worlds import make

PROBLEMS = [generate_problem("traps", 8 + key % 3, key) for key in range(6)]
PROBLEMS.append(Problem(load_map(["..", ".."]), (1, 1), (1, 1)))


def go_east(observation):
    return 2


def scrambled(features, action_mask):
    """A legal action that depends on every feature. It takes one observation or a batch."""
    code = (np.round(features * 1000).astype(int) * np.arange(features.shape[-1])).sum(axis=-1, keepdims=True)
    return np.argmax(action_mask * (1 + code * np.arange(1, action_mask.shape[-1] + 1) % 101), axis=-1)


def make_lss(lookahead):
    return make_agent("lss-lrta", lookahead=lookahead)


PATTERN = FunctionPolicy(go_east)


@pytest.mark.parametrize("spec", [go_east, lambda _: np.array(2), f"{__name__}:go_east", f"{__name__}:PATTERN"])
def test_a_function_is_an_agent_that_claims_nothing(spec):
    result = run_trials(make(["...."], (0, 0), (3, 0)), make_agent(spec))
    assert (result.costs.tolist(), result.converged, result.stop) == ([3] * 10, False, "max_trials")


def test_a_function_that_makes_an_agent_is_not_taken_for_a_policy():
    assert make_agent(f"{__name__}:make_lss:lookahead=3").lookahead == 3
    assert make_agent(f"{__name__}:scrambled:features=true,batched=true").batched
    with pytest.raises(InputError, match="did you mean 'features'"):
        make_agent(f"{__name__}:scrambled:feature=true")


def test_a_policy_cannot_walk_for_ever_under_default_settings():
    result = run_trials(gym.make("AgentSearch/Grid-v0"), make_agent(lambda _: 0), max_trials=1)
    assert (result.moves.tolist(), result.reached.tolist()) == ([96 * 96 // 4], [False])


@pytest.mark.parametrize("action", [8, -1, 1.0, None, [1, 2], (2, None)], ids=repr)
def test_what_is_no_action_is_named(action):
    with pytest.raises(InputError, match="an action from 0 to 7"):
        run_trials(make([".."], (0, 0), (1, 0)), make_agent(lambda _: action))


@pytest.mark.parametrize("trials", [1, 3])
@pytest.mark.parametrize(
    "settings", [{}, {"sensing_radius": None, "connectivity": 4}, {"sensing_radius": 2, "line_of_sight": True}], ids=str
)
def test_an_agent_sees_the_features_and_masks_that_it_saw_in_training(settings, trials):
    in_training, in_play = [], []
    env = with_aids(
        GridEnv(scenario=PROBLEMS[:1], trials_per_episode=trials, max_episode_steps=30 * trials, **settings)
    )
    for _ in range(3 // trials):
        features, ended = env.reset()[0], False
        while not ended:
            in_training.append((features, env.action_masks()))
            features, _, terminated, truncated, _ = env.step(scrambled(*in_training[-1]))
            ended = terminated or truncated

    def policy(features, action_mask):
        in_play.append((features, action_mask))
        return scrambled(features, action_mask)

    agent = make_agent(policy, features=True, repeated_trials=trials > 1)
    run_trials(GridEnv(scenario=PROBLEMS[:1], max_episode_steps=30, **settings), agent, max_trials=3)
    np.testing.assert_equal(in_play, in_training)


@pytest.mark.parametrize("aids", [{}, {"radius": 2, "visits": False}, {"belief": True}], ids=str)
@pytest.mark.parametrize("said_by", ["attribute", "features_for", "both"])
@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_class_made_for_repeated_trials_sees_the_episode_that_it_saw_in_training(aids, said_by, in_a_batch):
    env = with_aids(GridEnv(scenario=PROBLEMS[:1], trials_per_episode=3, max_episode_steps=90), **aids)
    features, ended, in_training = env.reset()[0], False, []
    while not ended:
        in_training.append((features, not in_training))
        features, _, terminated, truncated, _ = env.step(scrambled(features, env.action_masks()))
        ended = terminated or truncated

    class Watching(Policy):
        repeated_trials = said_by != "features_for"

        def begin_problems(self, briefings):
            self.seen = []
            return features_for(briefings, **aids, **{} if said_by == "attribute" else {"repeated_trials": True})

        def choose(self, inputs, masks, rows, fresh):
            self.seen.append((inputs[0], fresh))
            return scrambled(inputs, masks)

    policy = Watching()
    if in_a_batch:
        run_batch_trials(PROBLEMS[:1], policy, trials=3, max_episode_steps=30)
    else:
        run_trials(GridEnv(scenario=PROBLEMS[:1], max_episode_steps=30), policy, max_trials=3)
    np.testing.assert_equal(policy.seen, in_training)


@pytest.mark.parametrize("how", [{"batched": True}, {"batched": True, "repeated_trials": True}, {}], ids=str)
@pytest.mark.parametrize("settings", [{}, {"sensing_radius": None, "line_of_sight": True, "max_episode_steps": 40}])
def test_a_batch_gives_what_run_trials_gives(how, settings):
    policy = FunctionPolicy(scrambled, features=True, **how)
    together = run_batch_trials(PROBLEMS, policy, trials=2, **settings)
    assert {result.reached[0] for result in together} == {True, False}
    for problem, result in zip(PROBLEMS, together, strict=True):
        alone = run_trials(GridEnv(scenario=[problem], **settings), policy, max_trials=2)
        comparable = [key for key in vars(alone) if "seconds" not in key and key != "footprints"]  # a batch keeps none
        np.testing.assert_equal(*({key: vars(each)[key] for key in comparable} for each in (result, alone)))
        assert 0 <= result.first_cpu_seconds <= result.cpu_seconds
    assert sum(each.cpu_seconds for each in together) > 0


@pytest.mark.parametrize(
    ("spec", "parameters"),
    [
        ("p.zip", {"path": "p.zip"}),
        (r"C:\my runs\lr=1,n=2\P.ZIP:seed=3", {"path": r"C:\my runs\lr=1,n=2\P.ZIP", "seed": 3}),
        ("policy:path=p.zip,seed=3", {"path": "p.zip", "seed": 3}),
    ],
)
def test_a_zip_file_names_a_saved_policy(spec, parameters):
    assert parse_agent(spec) == ("policy", parameters)
    assert parse_agent("mine:Agent:weights=w.zip") == ("mine:Agent", {"weights": "w.zip"})


@pytest.mark.parametrize(
    ("spec", "file", "parsed"),
    [
        ("walker", "walker.zip", ("policy", {"path": "walker.zip"})),
        ("walker.v2:seed=3", "walker.v2", ("policy", {"path": "walker.v2", "seed": 3})),
        ("lr=1,n=2/best:trust=true", "lr=1,n=2/best.zip", ("policy", {"path": "lr=1,n=2/best.zip", "trust": True})),
        ("policy", "policy.zip", ("policy", {"path": "policy.zip"})),
        ("policy:path=other.zip", "policy.zip", ("policy", {"path": "other.zip"})),
        ("random:seed=1", "random.zip", ("random", {"seed": 1})),
        ("walker", "walker/log.txt", ("walker", {})),
    ],
)
def test_the_name_that_a_model_was_saved_under_finds_its_file(spec, file, parsed, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    assert parse_agent(spec, tmp_path) == parsed


def test_without_pytorch_the_rest_works_and_the_extra_is_named(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
import agentsearch_gym.learning, agentsearch_gym.study.plan.evaluation
from agentsearch_gym.cli import main
for command in (["train"], ["run", "-a", "policy.zip"]):
    try:
        main(command)
    except SystemExit as stopped:
        print(stopped.code)
"""
    script = f"import os, agentsearch_gym; os.chdir({str(tmp_path)!r}){script}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=300)
    assert done.stdout.split() == ["2", "2"]
    assert done.stderr.count("pip install 'agentsearch-gym[learn]'") == 2


@pytest.mark.parametrize("aids", [with_aids, lambda env: env])
@pytest.mark.parametrize("trials", [1, 2])
def test_demonstrations_replay_exactly(aids, trials):
    env = aids(gym.make("AgentSearch/Traps-v0", size=12, trials_per_episode=trials))
    recorded = record_demonstrations(env, make_agent("lss-lrta"), steps=150, seed=1)
    assert recorded.episode_starts.sum() > 2
    assert recorded.action_masks[np.arange(150), recorded.actions].all()
    for step, action in enumerate(recorded.actions):
        if recorded.episode_starts[step]:
            observation = env.reset(seed=None if step else 1)[0]
        seen = recorded.observations
        np.testing.assert_equal(
            {key: seen[key][step] for key in seen} if isinstance(seen, dict) else seen[step], observation
        )
        observation, reward, *_ = env.step(action)
        assert reward == recorded.rewards[step]


def test_demonstrations_are_the_agents_own_moves_across_trials():
    env = GridEnv(scenario=PROBLEMS[1:2])
    moves = run_trials(env, make_agent("lrta"), max_trials=4, until_converged=False, record=True).recorded_moves
    assert np.array_equal(record_demonstrations(with_aids(env), make_agent("lrta"), len(moves)).actions, moves)
    stuck = record_demonstrations(make([".."], (1, 0), (0, 0)), make_agent(go_east), 600)
    assert np.flatnonzero(stuck.episode_starts).tolist() == [0, 256, 512]


def test_the_demonstrator_begins_each_episode_of_several_trials_with_an_empty_memory():
    env = GridEnv([".....", ".@@@.", "S..@G"], sensing_radius=1, connectivity=4, trials_per_episode=2)
    recorded = record_demonstrations(env, make_agent("lrta"), steps=60)
    first, second, *_ = np.split(recorded.actions, np.flatnonzero(recorded.episode_starts)[1:])
    assert first.tolist() == second.tolist()
    assert len(first) > 2 * env.optimal_cost


COUNTS = {}


def count_visit(position):
    COUNTS[position] = COUNTS.get(position, 0) + 1


def forgetful_of_nothing(observation):
    """It goes east, unless it has been here before."""
    count_visit(position := tuple(observation["position"]))
    return 2 if COUNTS[position] == 1 else 0


class Counting:
    moves = 0

    def __call__(self, observation):
        self.moves += 1
        return 2 if self.moves <= 3 else 0


@pytest.mark.parametrize("function", [forgetful_of_nothing, partial(forgetful_of_nothing), Counting()])
def test_a_functions_state_lasts_through_a_problem_and_no_further(function):
    results = run_batch_trials([Problem(["...."], (0, 0), (3, 0))] * 3, make_agent(function), trials=2)
    assert [each.reached.tolist() for each in results] == [[True, False]] * 3


def test_a_batched_function_starts_each_batch_afresh(monkeypatch):
    monkeypatch.setattr("agentsearch_gym.learning.policies.batched.PROBLEMS_A_BATCH", 2)
    calls = []

    def policy(observations):
        calls.append(None)
        return np.full(len(observations["goal"]), 2 if len(calls) <= 3 else 0)

    results = run_batch_trials([Problem(["...."], (0, 0), (3, 0))] * 5, make_agent(policy, batched=True), trials=2)
    assert [each.reached.tolist() for each in results] == [[True, False]] * 5
    assert not calls


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("held", [threading.Lock(), (move for move in [2])], ids=["lock", "generator"])
def test_a_function_that_cannot_be_copied_must_take_new_problem(held, batched):
    problems = [Problem([".."], (0, 0), (1, 0))]
    with pytest.raises(InputError, match=r"cannot be copied.*`new_problem`"):
        run_batch_trials(problems, make_agent(lambda _: held and 2, batched=batched))
    assert run_batch_trials(problems, make_agent(lambda _, new_problem: held and 2, batched=batched))[0].reached.all()


def nearest_by_estimate(observation, action_mask):
    return np.where(action_mask, observation["estimates"], np.inf).argmin(axis=-1)


class Nearest(Policy):
    def begin_problems(self, briefings):
        return None

    def choose(self, inputs, masks, rows, fresh):
        return nearest_by_estimate(inputs, masks)


def test_policies_play_on_a_graph():
    road = nx.path_graph(4)
    nx.set_edge_attributes(road, 2, "length")
    road.add_nodes_from((node, {"x": 2 * node, "y": 0}) for node in range(4))
    env = gym.make("AgentSearch/Graph-v0", graph=road, start=0, goal=3)
    for agent in (make_agent(nearest_by_estimate), make_agent(nearest_by_estimate, batched=True), Nearest()):
        assert run_trials(env, agent, max_trials=2).costs.tolist() == [6, 6]
        problems = [GraphProblem(load_graph(road), start, 0) for start in (1, 2)]
        assert [each.costs.tolist() for each in run_batch_trials(problems, agent, trials=1)] == [[2], [4]]
    with pytest.raises(InputError, match="features and the belief are for grids"):
        run_trials(env, make_agent(scrambled, features=True))
    with pytest.raises(InputError, match="an action from 0 to 1"):
        run_trials(env, make_agent(go_east))


def test_a_function_is_told_when_a_problem_and_a_trial_begin():
    told = []

    def policy(observation, new_problem, new_trial):
        told.append((new_problem, new_trial))
        return 2

    agent, problems = make_agent(policy), [Problem(["....."], (x, 0), (x + 2, 0)) for x in range(2)]
    run_batch_trials(problems, agent, trials=2)
    for problem in problems:
        run_trials(GridEnv(scenario=[problem]), agent, max_trials=2)
    assert told == [(True, True), (False, False), (False, True), (False, False)] * 4


class Thinker(Policy):
    def begin_problems(self, briefings):
        return None

    def choose(self, inputs, masks, rows, fresh):
        self.count_work(expansions=inputs["position"][:, 0], updates=1)
        self.count_work(generated=8)
        return np.full(len(rows), 2)


def test_a_policy_reports_its_work_alone_and_in_a_batch():
    problems = [Problem(["....."], (0, 0), (goal, 0)) for goal in (4, 2)]
    alone = [run_trials(GridEnv(scenario=[each]), Thinker(), max_trials=2) for each in problems]
    for results in (alone, run_batch_trials(problems, Thinker(), trials=2)):
        counts = [[each.expansions[1], each.generated[1], each.updates[1], each.peak_work[1]] for each in results]
        assert counts == [[6, 32, 4, 4], [1, 16, 2, 2]]
