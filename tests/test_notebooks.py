"""What a notebook shows: pictures of maps and problems, and a short repr of everything."""

import inspect
import io
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import agentsearch_gym as asg
from agentsearch_gym import learning
from agentsearch_gym.agents import abstraction
from agentsearch_gym.core.registry import agent_entry_points
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.envs.provenance import TrainingMaps
from agentsearch_gym.grid import picture
from tests.graph.samples import weighted

API_NAMES = Path(__file__).parent.parent / ".ci" / "api.toml"
ROOM = asg.Problem(asg.GridMap([[0, 0, 0, 0], [0, 1, 0, 0]], "room"), (0, 0), (3, 1))


def pixels_of(thing):
    return np.asarray(Image.open(io.BytesIO(thing._repr_png_())).convert("RGB"))


def centre_of(pixels, kind):
    """Return the mean (x, y) of the pixels that have a kind's colour."""
    return np.argwhere((pixels == picture.COLOURS[kind]).all(axis=2)).mean(axis=0)[::-1]


def test_a_problem_shows_its_walls_doors_costs_and_ends_in_their_places():
    costs, doors = [[1, np.inf, 1], [9, 1, 1]], [[0, 0, 0], [0, 7, 0]]
    problem = asg.Problem(asg.GridMap(np.zeros((2, 3)), costs=costs, doors=doors), (0, 0), (2, 1))
    centres = pixels_of(problem)[23::32, 23::32]  # cells of 32 pixels, inside a border of 7
    expected = picture.COLOURS[[[picture.START, picture.WALL, picture.FLOOR], [0, picture.DOOR, picture.GOAL]]]
    expected[1, 0] = picture.DEAREST_FLOOR
    np.testing.assert_array_equal(centres, expected)
    np.testing.assert_array_equal(pixels_of(problem.map)[23, 23], picture.COLOURS[picture.FLOOR])


def test_a_wide_map_is_shrunk_by_mixing_its_cells():
    blocked = np.zeros((640, 16_384), bool)
    blocked[:, 1::2] = True
    pixels = pixels_of(asg.Problem(blocked, (0, 0), (8_192, 320)))
    assert pixels.shape == (20 + 14, 512 + 14, 3)
    np.testing.assert_allclose(pixels[17, 100], picture.COLOURS[[picture.FLOOR, picture.WALL]].mean(axis=0), atol=0.5)
    np.testing.assert_allclose(centre_of(pixels, picture.GOAL), (256 + 7, 10 + 7), atol=1)


def test_a_graph_is_shown_with_y_upwards_and_only_if_it_has_coordinates():
    graph = weighted(("low", "high", 500.0))
    problem = asg.GraphProblem(asg.load_graph(graph), "low", "high")
    assert (problem._repr_png_(), problem.network._repr_png_()) == (None, None)
    graph.add_nodes_from([("low", {"x": 0, "y": 0}), ("high", {"x": 400, "y": 200})])
    problem = asg.GraphProblem(asg.load_graph(graph), "low", "high")
    pixels = pixels_of(problem)
    np.testing.assert_allclose(centre_of(pixels, picture.GOAL) - centre_of(pixels, picture.START), (496, -248))
    np.testing.assert_allclose(centre_of(pixels_of(problem.network), picture.FOGGY_WALL), (263, 139), atol=1)


def test_the_sample_of_a_large_graph_is_of_its_own_edges():
    edges = asg.load_graph("streets").edges
    sample = edges.sample(100)
    assert len(sample) == 100
    assert set(map(frozenset, sample.tolist())) < set(map(frozenset, edges.ends().tolist()))


def test_the_package_and_the_picture_of_a_problem_do_without_matplotlib():
    code = "import sys, agentsearch_gym as asg; asg.Trials; asg.Problem('S.G')._repr_png_(); print(list(sys.modules))"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120)
    assert "'PIL'" in modules
    assert "matplotlib" not in modules


def east(observation):
    return 2


def public_objects():
    """Yield an object of each public class, and its repr."""
    town, env = asg.GraphProblem(asg.load_graph(weighted((0, 1, 2.0))), 0, 1), env_for(ROOM)
    graph, hierarchy = repr(town.network.name), abstraction.build_hierarchy(ROOM.map)
    rooms, batch = gym.make("AgentSearch/Rooms-v0"), gym.make_vec("AgentSearch/Grid-v0", 2)
    yield ROOM.map, "GridMap('room', 4×2)"
    yield asg.GridMap([[0]], costs=[[2]], doors=[[1]]), "GridMap('map', 1×1, with costs, with doors)"
    yield ROOM, "Problem(GridMap('room', 4×2), start=(0, 0), goal=(3, 1))"
    yield town.network, f"Network({graph}, 2 nodes, 1 edge)"
    yield town, f"GraphProblem(network={town.network!r}, start=0, goal=1)"
    yield asg.load_scenario([ROOM]), "Scenario(1 problem on 1 map)"
    yield learning.Crops(ROOM.map), "Crops(1 map, size=64, scale=(1, 1), rotate=False)"
    yield env, "GridEnv('room', from (0, 0) to (3, 1))"
    yield env_for(town), f"GraphEnv({graph}, from 0 to 1)"
    yield rooms.unwrapped, "GeneratedEnv(no problem until reset)"
    yield batch.unwrapped, "GridVectorEnv(AgentSearch/Grid-v0, num_envs=2)"
    yield env.briefing, "Briefing(grid of 4×2, from (0, 0) to (3, 1), sensing radius 5)"
    yield env_for(town, sensing_radius=None).briefing, "GraphBriefing(graph of 2, from 0 to 1, sensing the whole map)"
    yield asg.make_agent("lrta", heuristic=np.zeros((2, 4))), "LRTAStar(heuristic=<ndarray>, heuristic_weight=1.0)"
    yield asg.make_agent("flrta:weight=2"), "FLRTAStar(lookahead=10, weight=2, skip_dead=False, heuristic_weight=1.0)"
    yield (
        asg.make_agent(east),
        "FunctionPolicy(function=east, features=False, batched=False, repeated_trials=False, text=False)",
    )
    yield asg.Navigator("lrta", (2, 4), (3, 1)), "Navigator(LRTAStar on 4×2, heading for (3, 1))"
    result = asg.run_trials(env, asg.make_agent("lrta"))
    yield result, "Trials(converged, trials=1, first cost 3.41, last 3.41, optimal 3.41, total 3.41)"
    yield learning.record_histories([ROOM], "lrta"), "Histories(3 moves on 1 problem)"
    yield learning.record_demonstrations(env, asg.make_agent("lrta"), 5), "Demonstrations(5 moves in 2 episodes)"
    yield learning.Expert(batch), "Expert(2 environments, knows='map')"
    yield TrainingMaps(frozenset({"rooms"}), is_whole=False), "TrainingMaps(rooms, 0 named maps, perhaps others)"
    route, footprint = hierarchy.find_path(ROOM.start, ROOM.goal), hierarchy.footprint(ROOM.start, ROOM.goal)
    yield hierarchy, f"Hierarchy(CA(n) on room, level sizes {hierarchy.level_sizes})"
    yield hierarchy.level(0), "LevelView(7 nodes, 9 edges)"
    yield route, f"Route(3 moves, cost 3.41, {route.expansions} expansions)"
    yield footprint, f"Footprint({footprint.route!r}, 1 corridor)"


def test_public_objects_say_what_they_are():
    things, expected = zip(*public_objects(), strict=True)
    assert list(map(repr, things)) == list(expected)


@pytest.mark.parametrize("name", sorted(agent_entry_points().keys() - {"policy"}))
def test_an_agent_names_its_class_in_one_line(name):
    agent = asg.make_agent(name)
    assert re.fullmatch(rf"{type(agent).__name__}\([\w=.,'<> ]{{0,80}}\)", repr(agent))


def test_a_saved_policy_and_a_batch_for_training_say_what_they_are():
    ppo = pytest.importorskip("stable_baselines3").PPO
    from agentsearch_gym.envs.sb3 import make_sb3_env

    batch = make_sb3_env("AgentSearch/Rooms-v0", 2)
    assert repr(batch) == "SB3VecEnv(2 environments)"
    assert re.fullmatch(
        r"SavedPolicy\('.{1,40}', deterministic=\w+\)", repr(learning.SavedPolicy(ppo("MlpPolicy", batch)))
    )


def test_no_class_in_the_reference_is_shown_as_an_address():
    sections = tomllib.loads(API_NAMES.read_text(encoding="utf-8"))["sections"]
    names = [f"{asg.__name__}.{name}" for section in sections for name in section["names"]]
    named = [pkgutil.resolve_name(name) for name in names if ".sb3." not in name]  # that one needs PyTorch
    members = [member for each in named if inspect.ismodule(each) for member in vars(each).values()]
    classes = [each for each in named + members if inspect.isclass(each) and each.__module__.startswith(asg.__name__)]
    assert len(classes) > 50
    without_repr = {each.__name__ for each in classes if each.__repr__ is object.__repr__}
    assert without_repr == {"AnyView"}  # a protocol, of which there are no objects
