import pickle
import signal
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from agentsearch_gym import InputError, make_agent, run_trials
from agentsearch_gym.agents.lrta import LRTAStar
from agentsearch_gym.problems.generators.shapes import corner_trap
from agentsearch_gym.trials.compiled_loop import play_compiled
from agentsearch_gym.trials.log import TrialLog
from tests.worlds import make

AGENTS = ["lrta", "lss-lrta", "ribs", "flrta"]
BOTH_LOOPS = pytest.mark.parametrize("compiled", [True, False])


def trap(size=12, **settings):
    problem = corner_trap(size)
    return make(problem.map, problem.start, problem.goal, **settings)


@BOTH_LOOPS
@pytest.mark.parametrize("name", AGENTS)
def test_a_second_call_carries_on(name, compiled):
    whole = run_trials(trap(), make_agent(name), max_trials=6, until_converged=False, compiled=compiled)
    agent = make_agent(name)
    parts = [run_trials(trap(), agent, max_trials=3, until_converged=False, compiled=compiled) for _ in range(2)]
    assert np.concatenate([part.costs for part in parts]).tolist() == whole.costs.tolist()
    assert whole.compiled is compiled


def test_another_map_with_the_same_ends_starts_afresh():
    agent = make_agent("flrta")
    run_trials(trap(), agent)
    assert run_trials(make(np.zeros((12, 12)), (0, 0), (11, 11)), agent).costs[0] == pytest.approx(11 * 2**0.5)


@BOTH_LOOPS
@pytest.mark.parametrize("name", AGENTS)
def test_a_start_on_the_goal_is_one_empty_trial(name, compiled):
    result = run_trials(make(["..", ".."], (1, 1), (1, 1)), make_agent(name), compiled=compiled)
    assert (result.converged, result.moves.tolist(), result.expansions.tolist()) == (True, [0], [0])


@BOTH_LOOPS
def test_a_budget_cuts_a_trial_off(compiled):
    whole = run_trials(trap(), make_agent("lrta"))
    total = int(whole.moves.sum())
    cut = run_trials(trap(), make_agent("lrta"), max_moves=total - 1, compiled=compiled)
    assert (cut.converged, cut.stop, cut.moves.sum()) == (False, "max_moves", total - 1)
    assert cut.reached.tolist() == [True] * (whole.trials - 1) + [False]
    assert not cut.summary()["final_optimal"]
    assert run_trials(trap(), make_agent("lrta"), max_moves=total, compiled=compiled).converged
    exact = run_trials(trap(), make_agent("lrta"), max_moves=whole.moves[0], compiled=compiled)
    assert (exact.stop, exact.reached.tolist()) == ("max_moves", [True])


@BOTH_LOOPS
@pytest.mark.parametrize("name", AGENTS)
def test_a_step_limit_too_short_for_any_path_stalls(name, compiled):
    result = run_trials(trap(8, max_episode_steps=6), make_agent(name), compiled=compiled)
    assert (result.converged, result.stop, result.reached.any(), result.moves.max()) == (False, "stalled", False, 6)


def test_a_time_limit_added_by_hand_holds_in_the_compiled_loop():
    result = run_trials(wrappers.TimeLimit(trap(), 5), make_agent("lrta"), max_trials=2, until_converged=False)
    assert (result.compiled, result.moves.tolist()) == (True, [5, 5])


def test_no_wrapper_or_override_is_skipped():
    env = wrappers.RecordEpisodeStatistics(wrappers.TransformReward(trap(), lambda reward: 0.0))
    result = run_trials(env, make_agent("lrta"), max_trials=3)
    assert list(env.length_queue) == result.moves.tolist()
    assert result.costs.tolist() == run_trials(trap(), make_agent("lrta"), max_trials=3).costs.tolist()
    with pytest.raises(InputError, match="skip the wrapper RecordEpisodeStatistics"):
        run_trials(env, make_agent("lrta"), compiled=True)

    class Counting(LRTAStar):
        calls = 0

        def act(self, observation):
            self.calls += 1
            return super().act(observation)

    agent = Counting()
    assert run_trials(trap(), agent).moves.sum() == agent.calls


@pytest.mark.properties
@pytest.mark.parametrize("name", ["lrta", "lss-lrta", "flrta"])
def test_agents_recover_from_moves_that_a_wrapper_alters(name):
    result = run_trials(wrappers.StickyAction(trap(), 0.1), make_agent(name), max_trials=5, max_moves=50_000, seed=0)
    assert result.reached.all()


def test_altered_moves_are_recorded_as_taken_and_are_no_sign_of_stalling():
    env = wrappers.StickyAction(trap(), 0.3)
    result = run_trials(env, make_agent("flrta"), max_trials=60, max_moves=10**5, seed=0, record=True)
    assert result.stop != "stalled"
    assert {tuple(result.path(trial)[-1]) for trial in range(result.trials)} == {(11, 11)}
    assert env.unwrapped.move_log is None


def test_ribs_refuses_altered_moves():
    with pytest.raises(InputError, match="moves are altered"):
        run_trials(wrappers.StickyAction(trap(), 0.3), make_agent("ribs"), seed=0)


def test_all_trials_are_on_one_problem_of_many():
    env = gym.make("AgentSearch/Rooms-v0", max_episode_steps=-1)
    env.reset(seed=4)
    problem = env.unwrapped.problem
    results = [run_trials(env, make_agent("flrta"), compiled=compiled) for compiled in (True, False)]
    assert results[0].problem == results[1].problem == problem
    assert results[0].costs.tolist() == results[1].costs.tolist()


def test_revisits_and_cells_are_those_of_the_path():
    result = run_trials(trap(), make_agent("lrta"), record=True)
    paths = [result.path(trial) for trial in range(result.trials)]
    assert result.cells.tolist() == [len(np.unique(path, axis=0)) for path in paths]
    assert result.total_cells == len(np.unique(np.vstack(paths), axis=0))
    assert result.revisits[0] == pytest.approx(len(paths[0]) / result.cells[0] - 1)
    assert result.revisits[-1] == 0


def test_thousands_of_trials_are_all_recorded():
    seen = []
    result = run_trials(
        trap(), make_agent("lrta"), max_trials=10_000, until_converged=False, progress=lambda *a: seen.append(a)
    )
    assert seen[-1] == (10_000, result.moves.sum())
    assert result.costs[-9000:] == pytest.approx(22)


def test_counts_stay_right_past_four_billion_moves():
    env, agent = trap(sensing_radius=1).unwrapped, make_agent("lrta")
    usual = run_trials(trap(), make_agent("lrta"), max_trials=1)
    env.reset()
    agent.begin_trial(env.briefing)
    far = 2**40  # as if this many diagonal moves had been walked already: 2**69 in units
    env.world.walker.steps = env.world.walker.diagonals = agent.tally.searched = far
    log = TrialLog.open(1, None, True)
    list(play_compiled(agent, env.world, log, None, False))
    (row,) = log.collect()
    assert (row["moves"], row["diagonals"]) == (far + usual.moves[0], far + usual.diagonals[0])
    assert row["expansions"] == far + usual.expansions[0]


@pytest.mark.parametrize("name", AGENTS)
def test_agent_and_environment_pickled_in_mid_trial_carry_on_in_the_compiled_loop(name):
    env, agent = trap(), make_agent(name)
    observation, _ = env.reset()
    agent.begin_trial(env.unwrapped.briefing)
    for _ in range(15):
        observation, *_ = env.step(agent.act(observation))
    copies = pickle.loads(pickle.dumps((env, agent)))
    copied, original = run_trials(*copies), run_trials(env, agent)
    assert (copied.costs.tolist(), copied.work.tolist()) == (original.costs.tolist(), original.work.tolist())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"position": (40, 0)}, "off the map"),
        ({"position": (-1, 0)}, "off the map"),
        ({"window": np.zeros((1, 1))}, "does not fit"),
        ({"window": np.zeros((31, 31))}, "does not fit"),
        ({"window": np.zeros(121)}, "does not fit"),
        ({"position": None}, "own observation"),
    ],
)
def test_a_bad_observation_reaches_no_kernel(change, message):
    env, agent = trap(), make_agent("flrta")
    observation, _ = env.reset()
    with pytest.raises(InputError, match="begin_trial"):
        agent.act(observation)
    agent.begin_trial(env.unwrapped.briefing)
    with pytest.raises(InputError, match=message):
        agent.act(observation | change)


@pytest.mark.parametrize(
    "limit", [{"max_trials": 0}, {"max_moves": -1}, {"max_trials": 1.5}, {"until_converged": False}]
)
def test_bad_limits(limit):
    with pytest.raises(InputError, match="max_"):
        run_trials(trap(), make_agent("lrta"), **limit)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_first_trial_of_billions_of_moves():
    script = """
import gymnasium as gym
from agentsearch_gym import make_agent, run_trials
from agentsearch_gym.problems.generators.shapes import corner_trap
env, said = gym.make("AgentSearch/Grid-v0", scenario=[corner_trap(4000)]), []
try:
    run_trials(env, make_agent("lrta"), progress=lambda _, moves: moves < 1e7 or said or said.append(print(flush=True)))
except KeyboardInterrupt:
    print("interrupted", env.unwrapped.world.walker.trial)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == "interrupted 1\n"
        finally:
            child.kill()


@pytest.mark.properties
@pytest.mark.parametrize("name", [*AGENTS, "falcons", "rtaa", "dalss-lrta"])
def test_nonsense_observations_give_an_action_or_our_error(name):
    """A wrapper may add noise or move the agent. With bounds checks on, this shows that no kernel strays."""
    random, briefing, outcomes = np.random.default_rng(0), trap(6, sensing_radius=2).unwrapped.briefing, set()
    for _ in range(40):
        (agent := make_agent(name)).begin_trial(briefing)
        for _ in range(30):
            side = random.choice([3, 5])
            window = random.choice([0, 0, 0, 0, 0, 1, 2, -1], (side, side))
            try:
                outcomes.add(agent.act({"window": window, "position": random.integers(6, size=2) * random.integers(2)}))
            except InputError:
                agent.begin_trial(briefing)
    assert outcomes
    assert outcomes <= set(range(8))


def test_a_trial_that_nothing_else_would_end_stops_when_it_circles():
    agent = make_agent("greedy")
    agent.converges = True  # so that it is given no step limit
    result = run_trials(
        make(["....", ".##.", "..#.", ".##.", "...."], (0, 2), (3, 2)), agent, max_trials=2, until_converged=False
    )
    assert (result.stop, result.reached.tolist()) == ("stalled", [False])
