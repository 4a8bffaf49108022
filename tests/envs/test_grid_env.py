import copy
import json
import math
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

from agentsearch_gym import InputError, load_scenario
from agentsearch_gym.grid import rendering
from tests.worlds import dijkstra_costs, make

IDS = [f"AgentSearch/{name}-v0" for name in ("Grid", "Rooms", "Maze", "Caves", "Traps", "Random", "Terrain", "Doors")]
HALL = [
    "..#...",
    "......",
    ".#....",
]
N, NE, E, SE, S, SW, W, NW = range(8)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize(
    "settings", [{}, {"sensing_radius": 1, "connectivity": 4}, {"sensing_radius": None, "line_of_sight": True}]
)
def test_check_env_passes_without_warnings(env_id, settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, **settings).unwrapped)


def test_moves_rewards_and_the_end():
    env = make(HALL, (0, 0), (3, 2), sensing_radius=1)
    observation, info = env.reset()
    assert observation["window"].tolist() == [[1, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert info["action_mask"].tolist() == [0, 0, 1, 1, 1, 0, 0, 0]
    root = math.sqrt(2)
    walk = [(N, (0, 0), 1), (SE, (1, 1), root), (SE, (1, 1), 1), (np.int32(E), (2, 1), 1), (np.array(SE), (3, 2), root)]
    for action, position, cost in walk:
        observation, reward, terminated, truncated, info = env.step(action)
        assert (tuple(observation["position"]), reward) == (position, pytest.approx(-cost))
        assert terminated is (position == (3, 2))
        assert truncated is False
        assert ("optimal_cost" in info) == terminated
        assert info["is_success"] is terminated
    assert (info["distance"], info["optimal_cost"]) == pytest.approx((3 + 2 * root, 1 + 2 * root))
    assert tuple(env.reset()[0]["position"]) == (0, 0)


def test_four_moves():
    env = make(HALL, (0, 0), (3, 2), connectivity=4)
    assert env.reset()[1]["action_mask"].tolist() == [0, 1, 1, 0]
    assert [tuple(env.step(action)[0]["position"]) for action in (1, 2, 3, 0)] == [(1, 0), (1, 1), (0, 1), (0, 0)]


def test_the_whole_map_and_line_of_sight():
    assert make(HALL, (0, 0), (3, 2), sensing_radius=None).reset()[0]["window"].sum(axis=1).tolist() == [1, 0, 1]
    observation, _ = make(["..#.#", "....."], (0, 0), (3, 0), sensing_radius=4, line_of_sight=True).reset()
    assert observation["visible"][4, 4:].tolist() == [1, 1, 1, 0, 0]
    assert observation["window"][4, 4:].tolist() == [0, 0, 1, 0, 0]


def test_a_start_on_the_goal_ends_at_once():
    env = make(HALL, (0, 0), (0, 0))
    env.reset()
    assert env.step(E)[1:3] == (0, True)


def test_nothing_returned_shares_memory():
    env = gym.make("AgentSearch/Grid-v0", line_of_sight=True)
    results = [env.reset(), env.step(0), env.step(0), env.reset()]
    arrays = [value for each in results for value in (*each[0].values(), each[-1]["action_mask"])]
    assert not any(np.shares_memory(a, b) for index, a in enumerate(arrays) for b in arrays[:index])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": (2, 0)}, r"start \(2, 0\) is on a blocked cell"),
        ({"goal": (6, 0)}, r"goal \(6, 0\) is off the map"),
        ({"goal": (-1, 0)}, "off the map"),
        ({"goal": (1.5, 0)}, "two whole numbers"),
        ({"goal": None}, "both a start and a goal"),
        ({"map": "S.#G", "goal": (3, 0)}, "unreachable"),
        ({"scenario": "bundled"}, "not both"),
        ({"map_folder": "."}, "goes with a scenario"),
        ({"sensing_radius": 0}, "sensing_radius must be at least 1"),
        ({"sensing_radius": 10**9}, "sensing_radius must be at most 1,024"),
        ({"connectivity": 6}, "4 or 8"),
        ({"line_of_sight": "false"}, "true or false"),
        ({"trials_per_problem": 0}, "at least 1"),
        ({"sensing_raduis": 3}, "did you mean 'sensing_radius'"),
    ],
)
def test_bad_arguments_are_refused_by_the_constructor(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make("AgentSearch/Grid-v0", **{"map": HALL, "start": (0, 0), "goal": (3, 2)} | arguments)


@pytest.mark.parametrize("maker", [gym.make, gym.make_vec])
def test_an_unknown_keyword_is_also_pythons_own_error(maker):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        maker("AgentSearch/Rooms-v0", frameskip=1)
    assert isinstance(caught.value, InputError)


@pytest.mark.parametrize("width", [3, 8, 63, 64, 131])
def test_windows_of_any_width_are_the_map(width):
    blocked = np.random.default_rng(width).random((5, width)) < 0.5
    blocked[0, :2] = False
    assert np.array_equal(make(blocked, (0, 0), (1, 0), sensing_radius=None).reset()[0]["window"], blocked)
    window = make(blocked, (0, 0), (1, 0), sensing_radius=width).reset()[0]["window"]
    assert np.array_equal(window, np.pad(blocked, width, constant_values=1)[: 2 * width + 1, : 2 * width + 1])


@pytest.mark.parametrize("action", [-1, 4, 2**70, 1.0, "N", None])
def test_bad_actions_are_refused(action):
    env = make(HALL, (0, 0), (3, 2), connectivity=4).unwrapped
    env.reset()
    with pytest.raises(InputError, match="from 0 to 3"):
        env.step(action)


def test_both_endings_on_the_last_allowed_step():
    env = make(HALL, (0, 0), (1, 0), max_episode_steps=1)
    env.reset()
    assert env.step(E)[2:4] == (True, True)


@pytest.mark.parametrize("env_id", IDS[1:])
def test_each_reset_draws_a_fresh_solvable_map(env_id):
    env, maps = gym.make(env_id, size=21).unwrapped, set()
    for episode in range(10):
        env.reset(seed=None if episode else 1)
        problem = env.problem
        maps.add(problem.map)
        distances = dijkstra_costs(problem.map.blocked, problem.start, costs=problem.map.costs)
        assert env.optimal_cost == pytest.approx(distances[problem.goal[::-1]])
    assert len(maps) == 10


def test_a_chosen_problem_is_remembered():
    env, problems = gym.make("AgentSearch/Grid-v0", scenario="bundled", sensing_radius=None), load_scenario("bundled")
    env.reset(seed=0, options={"problem": 5})
    observation, _ = env.reset()
    assert env.unwrapped.problem == problems[5]
    assert observation in env.observation_space
    env.reset(options={"problem": None})
    assert env.unwrapped.problem != problems[5]
    with pytest.raises(InputError, match="at most 80"):
        env.reset(options={"problem": 81})
    with pytest.raises(InputError, match="unknown option 'start'"):
        env.reset(options={"start": (0, 0)})


def test_a_data_set_as_the_scenario(movingai):
    env = gym.make("AgentSearch/Grid-v0", scenario="dao/den520d")
    assert tuple(env.reset(seed=0)[0]["goal"]) in {each.goal for each in load_scenario("dao/den520d")}


@pytest.mark.parametrize("maker", [gym.make, gym.make_vec])
def test_a_problem_files_maps_may_lie_anywhere(maker, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "yard.map").write_text("type octile\nheight 1\nwidth 3\nmap\n...\n")
    (tmp_path / "yard.scen").write_text("version 1\n0\tyard.map\t3\t1\t0\t0\t2\t0\t2\n")
    env = maker("AgentSearch/Grid-v0", scenario=tmp_path / "yard.scen", map_folder=folder)
    assert env.reset()[0]["goal"].ravel().tolist() == [2, 0]


def test_arguments_survive_json():
    env = make(HALL, (0, 0), (3, 2), diagonal_cost=1.5)
    assert json.loads(env.spec.to_json())["kwargs"]["start"] == [0, 0]
    assert data_equivalence(gym.make(EnvSpec.from_json(env.spec.to_json())).reset(), env.reset())


def test_copies_carry_on_alike_after_a_render():
    env = gym.make("AgentSearch/Caves-v0", render_mode="rgb_array")
    env.reset(seed=3)
    env.step(2)
    env.render()
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    first, *others = [(each.step(4), each.render(), each.reset()) for each in copies]
    assert all(data_equivalence(first, other) for other in others)


def test_text_shows_fog_and_the_trail():
    env = make(HALL, (0, 0), (5, 2), sensing_radius=1, render_mode="ansi")
    env.reset()
    env.step(S)
    env.step(E)
    assert env.render() == "S.#???\n*A.???\n.#.??G\n"
    env.reset()
    assert env.render() == "A.#???\n...???\n.#.??G\n"
    env.reset(seed=0)
    assert env.render() == "A.????\n..????\n?????G\n"


def test_frames_show_the_trail_and_nothing_under_the_fog():
    frames = []
    for rows in (HALL, [HALL[0][:4] + "##", *HALL[1:]]):
        env = make(rows, (0, 0), (5, 2), sensing_radius=1, render_mode="rgb_array")
        env.reset()
        env.step(S)
        env.step(E)
        frames.append(env.render())
    np.testing.assert_array_equal(*frames)
    centres = frames[0][42::85, 42::85]
    for (x, y), kind in {(0, 1): rendering.TRAIL, (2, 0): rendering.WALL, (4, 1): rendering.FOGGY_FLOOR}.items():
        np.testing.assert_array_equal(centres[y, x], rendering.COLOURS[kind])


def test_frames_of_a_scenario_have_one_size():
    env = gym.make("AgentSearch/Grid-v0", scenario="bundled", render_mode="rgb_array")
    assert {(env.reset(options={"problem": key}), env.render().shape)[1] for key in (0, 25, 45, 70)} == {(512, 512, 3)}


def test_a_window_for_people(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    with pytest.warns(UserWarning, match="HumanRendering"):
        env = make(HALL, (0, 0), (5, 2), render_mode="human")
    env.reset()
    env.step(S)
    assert env.window.get_size() == (510, 255)
    env.close()


def test_the_id_with_its_module_needs_no_import_and_loads_only_the_core():
    heavy = {"scipy.ndimage", "polars", "matplotlib", "rich", "typer", "pydantic", "requests", "torch", "PIL", "dask"}
    script = (
        "import sys, gymnasium as gym; gym.make('agentsearch_gym:AgentSearch/Rooms-v0').reset(seed=0);"
        f"print(sorted({heavy} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300).strip() == "[]"
