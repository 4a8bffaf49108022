"""A policy is shown the same features, row for row, wherever it is trained, recorded or played."""

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import Navigator, generate_problem, make_agent, run_trials
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.learning import record_histories, run_batch_trials, with_aids

TRIALS = 4
KINDS = [{"radius": 2}, {"visits": False}, {"belief": True}, {"belief": True, "image": True, "radius": 3}]
WORLDS = [
    ("rooms", {"sensing_radius": 2, "max_episode_steps": 500}),
    ("rooms", {"sensing_radius": 2, "max_episode_steps": 7}),
    ("caves", {"sensing_radius": 3, "line_of_sight": True, "connectivity": 4, "max_episode_steps": 500}),
    ("rooms", {"sensing_radius": None, "line_of_sight": True, "max_episode_steps": 500}),
    ("doors", {"sensing_radius": 3, "slip": 0.2, "max_episode_steps": 500}),
    ("doors", {"sensing_radius": None, "max_episode_steps": 32}),
    ("terrain", {"sensing_radius": 2, "max_episode_steps": 500}),
]


class Lesson:
    """An agent's first trials on one problem. Each `in_` method takes the same moves, and returns what was shown."""

    def __init__(self, family, settings, aids, repeated):
        self.problem, self.settings, self.aids, self.repeated = generate_problem(family, 20), settings, aids, repeated
        self.scenario = [self.problem]  # of the environments that it makes, which play the first problem
        features = aids | {"repeated_trials": repeated}
        self.terrain = family == "terrain"
        teacher = "lrta" if self.terrain else "q-learning"  # neither stops before the last trial
        self.histories = record_histories([self.problem], teacher, TRIALS, features=features, **settings)
        self.trials = [self.histories.actions[self.histories.trial == n] for n in np.unique(self.histories.trial)]

    def training_settings(self):
        trials = TRIALS if self.repeated else 1
        limit = trials * self.settings["max_episode_steps"]
        return self.settings | {"scenario": self.scenario, "trials_per_episode": trials, "max_episode_steps": limit}

    def in_training(self):
        env, shown = with_aids(GridEnv(**self.training_settings()), **self.aids), []
        features, _ = env.reset(seed=0, options={"problem": 0})
        for action in self.histories.actions:
            shown.append(features)
            features, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                features, _ = env.reset()
        return shown

    def in_vector_training(self):
        envs = gym.make_vec("AgentSearch/Grid-v0", 1, autoreset_mode="SameStep", **self.training_settings())
        envs = with_aids(envs, **self.aids)
        first, _ = envs.reset(seed=0, options={"problem": 0})
        return [first[0], *(envs.step([action])[0][0] for action in self.histories.actions[:-1])]

    def pupil(self, shown):
        def repeat_the_moves(features, new_problem):
            if new_problem:
                shown.clear()
            shown.append(features[0])
            return self.histories.actions[len(shown) - 1]

        options = {"repeated_trials": self.repeated, "terrain": self.terrain, **self.aids}
        return make_agent(repeat_the_moves, features=True, batched=True, **options)

    def in_run_trials(self):
        env, shown = GridEnv(scenario=[self.problem], **self.settings), []
        run_trials(env, self.pupil(shown), max_trials=len(self.trials), seed=0)
        return shown

    def in_a_batch(self):
        shown = []
        run_batch_trials([self.problem], self.pupil(shown), trials=len(self.trials), **self.settings)
        return shown

    def in_a_loop_of_ones_own(self):
        env, shown = GridEnv(scenario=self.scenario, **self.settings), []
        agent = self.pupil(shown)
        for trial, actions in enumerate(self.trials):
            observation, _ = env.reset(seed=None if trial else 0, options={"problem": 0})
            agent.begin_trial(env.briefing)
            for _ in actions:
                observation, _, terminated, _, _ = env.step(agent.act(observation))
            agent.end_trial(reached_goal=terminated)
        return shown

    def in_a_navigator(self):
        problem, radius, shown = self.problem, self.settings["sensing_radius"], []
        walls = np.pad(problem.map.blocked, radius, constant_values=True)
        unit = Navigator(self.pupil(shown), problem.map.shape, problem.goal, sensing_radius=radius)
        for actions in self.trials:
            x, y = problem.start
            for _ in range(len(actions) + 1):
                unit.see(walls[y:, x:][: 2 * radius + 1, : 2 * radius + 1], (x - radius, y - radius))
                x, y = unit.step((x, y))
        return shown


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize(
    ("family", "settings", "aids"),
    [(*world, aids) for world in WORLDS for aids in KINDS if world[0] != "terrain" or "belief" not in aids],
    ids=str,
)
def test_training_histories_and_play_agree(family, settings, aids, repeated):
    lesson = Lesson(family, settings, aids, repeated)
    assert len(lesson.trials) == TRIALS
    ways = [lesson.in_training, lesson.in_vector_training, lesson.in_run_trials, lesson.in_a_batch]
    for way in [*ways, lesson.in_a_loop_of_ones_own]:
        assert np.array_equal(way(), lesson.histories.features), way.__name__


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("aids", KINDS, ids=str)
def test_a_navigator_agrees_with_training(aids, repeated):
    lesson = Lesson(*WORLDS[0], aids, repeated)
    assert len(lesson.trials) == TRIALS
    assert np.array_equal(lesson.in_a_navigator(), lesson.in_training())


@pytest.mark.parametrize("senses", [{"sensing_radius": 2}, {"sensing_radius": None}], ids=str)
def test_a_reset_without_a_move_leaves_the_belief_as_it_was(senses):
    env = with_aids(GridEnv(scenario=[generate_problem("rooms", 20)], **senses), belief=True)
    first, _ = env.reset()
    assert np.array_equal(env.reset()[0], first)


@pytest.mark.parametrize("line_of_sight", [False, True])
@pytest.mark.parametrize("aids", KINDS, ids=str)
def test_the_padding_of_a_small_map_among_larger_ones_is_not_seen(aids, line_of_sight):
    settings = {"sensing_radius": None, "line_of_sight": line_of_sight, "max_episode_steps": 500}
    lesson = Lesson("random", settings, aids, repeated=False)
    alone, problems = lesson.histories.features, [lesson.problem, generate_problem("rooms", 24)]
    together = record_histories(problems, "q-learning", TRIALS, features=aids, **settings)
    assert np.array_equal(together.features[together.problem == 0], alone)
    lesson.scenario = problems
    for way in lesson.in_training, lesson.in_vector_training, lesson.in_a_loop_of_ones_own:
        assert np.array_equal(way(), alone), way.__name__
