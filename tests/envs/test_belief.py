import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from agentsearch_gym import InputError, Problem, generate_problem, make_agent, run_trials
from agentsearch_gym.envs.aids.belief_view import LAYERS, RECENCY, ROUTE, SCALES, UNKNOWN, VECTORS, VISITS
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning import Expert, run_batch_trials, with_aids

SENSES = [{}, {"sensing_radius": 2, "line_of_sight": True}, {"sensing_radius": None, "connectivity": 4}]
PROBLEMS = [generate_problem("rooms", 40, key) for key in range(2)]
CORRIDOR = Problem(["............"], (0, 0), (4, 0))
EAST, WEST = 2, 6


def planes(view):
    return view[: -2 * VECTORS].reshape(len(SCALES), len(LAYERS), 11, 11)


def wander(env, steps, seed=0):
    random = np.random.default_rng(seed)
    for _ in range(steps):
        yield env.step(random.choice(np.flatnonzero(env.action_masks())))[0]


class PlainBelief:
    """The manual's table of layers, worked out afresh for each view from whole arrays of cells."""

    PAD = 126  # a multiple of every scale

    def __init__(self, size, sensing_radius):
        shape, self.sensing_radius = (size + 2 * self.PAD,) * 2, sensing_radius
        self.seen = np.full(shape, np.nan if sensing_radius else 1.0)
        self.visits, self.walked_at, self.here = np.zeros(shape), np.full(shape, -np.inf), None
        self.to_go = {scale: np.full(np.floor_divide(shape, scale), np.inf) for scale in SCALES}

    def stand_on(self, position):
        self.walked = 0 if self.here is None else self.walked + np.hypot(*(position + self.PAD - self.here))
        x, y = self.here = position + self.PAD
        self.visits[y, x], self.walked_at[y, x] = self.visits[y, x] + 1, self.walked

    def take_in(self, sensed):
        self.stand_on(sensed["position"])
        self.acted_on = self.seen.copy()
        left, top = self.here - self.sensing_radius if self.sensing_radius else (self.PAD, self.PAD)
        part = self.seen[top:, left:][: len(sensed["window"]), : len(sensed["window"])]
        part[:] = np.where(sensed.get("visible", True), sensed["window"], part)

    def end_trial(self, arrived):
        for scale, to_go in self.to_go.items() if arrived else ():
            np.minimum(to_go, self.walked - blocks(self.walked_at, scale, 0, 0, len(to_go), np.max), out=to_go)
        self.visits[:], self.walked_at[:], self.here = 0, -np.inf, None
        self.seen = self.acted_on  # no move was chosen from the last observation

    def planes(self, scale, radius):
        (left, top), side = self.here // scale - radius, 2 * radius + 1
        walls, unknown, visits, walked_at = (
            blocks(cells, scale, left, top, side, how)
            for cells, how in [
                (self.seen, lambda cells, axis: np.mean(cells == 1, axis)),
                (self.seen, lambda cells, axis: np.mean(np.isnan(cells), axis)),
                (self.visits, np.sum),
                (self.walked_at, np.max),
            ]
        )
        to_go = self.to_go[scale][top:, left:][:side, :side]
        route = 6 * scale / (6 * scale + to_go - min(to_go.min(), 1e9))
        return walls, unknown, visits / (visits + 2 * scale), 8 * scale / (8 * scale + self.walked - walked_at), route


def blocks(cells, scale, left, top, side, how):
    part = cells[top * scale :, left * scale :][: side * scale, : side * scale]
    return how(part.reshape(side, scale, side, scale), axis=(1, 3))


@pytest.mark.properties
@pytest.mark.parametrize("radius", [2, 5, 9])
@pytest.mark.parametrize("senses", [*SENSES, {"sensing_radius": 1}, {"sensing_radius": 20}], ids=str)
def test_the_view_is_that_of_plain_arrays_filled_from_the_observations(senses, radius):
    settings = {"scenario": [generate_problem("rooms", 64)], "max_episode_steps": 1000, **senses}
    envs = gym.make_vec("AgentSearch/Grid-v0", 1, autoreset_mode="Disabled", **settings)
    env = with_aids(gym.make("AgentSearch/Grid-v0", **settings), belief=True, radius=radius)
    expert, random, routes = Expert(envs), np.random.default_rng(0), 0
    plain = PlainBelief(64, env.unwrapped.settings.sensing_radius)
    for moves in (30, 1000, 1000, 30):  # the first and the last trial are cut short
        envs.reset()
        view, arrived = env.reset()[0], False
        for move in range(moves + 1):
            plain.take_in(env.sensed)
            shown = view[: -2 * VECTORS].reshape(len(SCALES), len(LAYERS), 2 * radius + 1, -1)
            np.testing.assert_allclose(shown, [plain.planes(scale, radius) for scale in SCALES], atol=1e-5)
            assert view in env.observation_space
            routes += shown[0, ROUTE].any()
            if arrived or move == moves:
                break
            action = expert.advise().actions[0] if random.random() < 0.6 else random.integers(env.action_space.n)
            envs.step([action])
            view, _, arrived, _, _ = env.step(action)
        plain.end_trial(arrived)
    assert routes


def test_a_wall_that_was_never_sensed_changes_nothing():
    walls = np.zeros((30, 30), bool)
    views = []
    for is_blocked in (False, True):
        walls[20:25, 20:25] = is_blocked
        env = with_aids(GridEnv(walls, (2, 2), (29, 29)), belief=True)
        views.append([env.reset()[0], *(env.step(EAST)[0] for _ in range(20))])
    np.testing.assert_array_equal(*views)


def test_a_trial_that_arrives_leaves_a_route_and_one_that_does_not_only_a_map():
    env = with_aids(GridEnv(scenario=[CORRIDOR], sensing_radius=1), belief=True)
    env.reset()
    shown = planes([env.step(action)[0] for action in (EAST, EAST, EAST)][-1])
    assert shown[0, RECENCY, 5, 2:7] == pytest.approx([8 / 11, 8 / 10, 8 / 9, 1, 0])
    shown = planes(env.reset()[0])[0]
    # It chose moves on cells 0 to 2, and so knows the cells up to 3.
    assert (shown[UNKNOWN, 5, 5:].tolist(), shown[ROUTE].any()) == ([0, 0, 0, 0, 1, 1], False)
    for action in (EAST, WEST, EAST, EAST, EAST, EAST):
        env.step(action)
    shown = planes(env.reset()[0])[0]
    assert shown[ROUTE, 5, 5:] == pytest.approx([6 / 10, 6 / 9, 6 / 8, 6 / 7, 1, 0])  # the loop is left out
    assert np.count_nonzero(shown[VISITS]) == 1


def test_the_belief_is_dropped_by_a_seed_and_by_another_problem():
    env = with_aids(GridEnv(scenario=PROBLEMS), belief=True)
    fresh = [env.reset(seed=0, options={"problem": key})[0] for key in (1, 0)][::-1]
    list(wander(env, 50))
    assert not np.array_equal(env.reset()[0], fresh[0])
    assert np.array_equal(env.reset(seed=0, options={"problem": 0})[0], fresh[0])
    list(wander(env, 50))
    assert np.array_equal(env.reset(options={"problem": 1})[0], fresh[1])


@pytest.mark.parametrize("aids", [{}, {"belief": True}], ids=str)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled", "singly"])
def test_an_episode_of_several_trials_shows_nothing_of_the_one_before(mode, aids):
    name, settings = "AgentSearch/Grid-v0", {"map": ["S...G"], "sensing_radius": 1, "trials_per_episode": 2}
    if mode == "singly":
        envs = gym.make_vec(name, 1, "sync", wrappers=[lambda env: with_aids(env, **aids)], **settings)
    else:
        envs = with_aids(gym.make_vec(name, 1, autoreset_mode=mode, **settings), **aids)
    first, episodes = envs.reset(seed=0)[0], []
    for _ in range(2):
        episodes.append([envs.step([EAST])[0] for _ in range(8)][:-1])
        assert not np.array_equal(episodes[-1][0], episodes[-1][4])  # the second trial does remember the first
        if mode != "SameStep":
            assert np.array_equal((envs.reset() if mode == "Disabled" else envs.step([EAST]))[0], first)
    np.testing.assert_equal(*episodes)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("trials", [{"trials_per_problem": 2}, {"trials_per_episode": 2}], ids=str)
def test_a_batch_shows_what_single_environments_do(mode, trials):
    name, settings = "AgentSearch/Caves-v0", {"size": 8, "sensing_radius": 1, "max_episode_steps": 40, **trials}
    singly = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}, **settings}
    batches = [
        gym.make_vec(name, 5, wrappers=[lambda env: with_aids(env, belief=True)], **singly),
        with_aids(gym.make_vec(name, 5, **singly), belief=True),
        with_aids(gym.make_vec(name, 5, autoreset_mode=mode, **settings), belief=True),
    ]
    expert, random, routes = Expert(batches[-1]), np.random.default_rng(0), 0
    single, *others = (batch.reset(seed=0)[0] for batch in batches)
    for _ in range(100):
        np.testing.assert_array_equal(others, [single, single])
        routes += planes(single[0])[0, ROUTE].any()
        actions = np.where(random.random(5) < 0.4, expert.advise().actions, random.integers(8, size=5))
        single, *others = (batch.step(actions)[0] for batch in batches)
    assert routes


@pytest.mark.parametrize("image", [False, True])
@pytest.mark.parametrize("senses", SENSES, ids=str)
def test_an_agent_sees_in_play_what_it_saw_in_training(senses, image):
    problem, in_training = generate_problem("rooms", 16), []
    env = with_aids(GridEnv(scenario=[problem], trials_per_episode=3, **senses), belief=True, image=image)
    moves = run_trials(
        GridEnv(scenario=[problem], **senses), make_agent("lrta"), max_trials=3, until_converged=False, record=True
    )
    actions, view = [*map(env.unwrapped.movement.action_of, moves.recorded_moves)], env.reset()[0]
    for action in actions:
        in_training.append(view)
        view = env.step(action)[0]

    def replay(view, new_problem):
        if new_problem:
            in_play.clear()
        in_play.append(view.reshape(env.observation_space.shape))
        return actions[len(in_play) - 1]

    in_play, agent = [], make_agent(replay, belief=True, image=image, batched=True)
    run_trials(GridEnv(scenario=[problem], **senses), agent, max_trials=3)
    np.testing.assert_array_equal(in_play, in_training)
    run_batch_trials([problem], agent, trials=3, **senses)
    np.testing.assert_array_equal(in_play, in_training)


def test_the_image_has_the_planes_and_the_vectors():
    flat, image = (with_aids(GridEnv(scenario=PROBLEMS[:1]), belief=True, image=each) for each in (False, True))
    flat.reset(), image.reset()
    view, pixels = (list(wander(env, 20))[-1] for env in (flat, image))
    assert pixels in image.observation_space
    np.testing.assert_allclose(
        pixels[:-1] / 255, np.kron(planes(view).reshape(-1, 11, 11), np.ones((4, 4))), atol=0.003
    )
    np.testing.assert_allclose(
        pixels[-1, ::4, ::4].ravel()[: 2 * VECTORS] / 127.5 - 1, view[-2 * VECTORS :], atol=0.005
    )


def test_memory_follows_the_walk_and_is_used_again():
    def tiles_after_walks(size):
        walls = np.zeros((size, size), bool)
        env = with_aids(GridEnv(walls, (0, 20), (size - 1, size - 1)), belief=True)
        for seed in range(3):
            env.reset(seed=seed)
            for _ in range(300):
                env.step(EAST)
            yield len(env.aids.encoder.memory.tiles.counts)

    assert len({*tiles_after_walks(320), *tiles_after_walks(2000)}) == 1


def test_it_passes_gymnasiums_checks_and_can_be_copied():
    env = with_aids(gym.make("AgentSearch/Rooms-v0"), belief=True)
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    np.testing.assert_array_equal(list(wander(env, 30)), list(wander(twin, 30)))


@pytest.mark.parametrize(
    ("name", "aids", "cause"),
    [
        ("Rooms", {"image": True}, "give belief=True"),
        ("Rooms", {"belief": True, "radius": 1}, "radius must be"),
        ("Rooms", {"beleif": True}, "did you mean 'belief'"),
        ("Terrain", {"belief": True}, "no terrain"),
    ],
)
def test_what_the_belief_cannot_do_is_named(name, aids, cause):
    with pytest.raises(InputError, match=cause):
        with_aids(gym.make(f"AgentSearch/{name}-v0"), **aids)
