"""A pickle serves only the version of the package that made it, and is as small as what it has to hold."""

import io
import pickle
from copy import deepcopy

import gymnasium as gym
import numpy as np
import psutil
import pytest

from agentsearch_gym import InputError, Navigator, make_agent
from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.jit import record_type
from agentsearch_gym.jit.zeros import lazy_zeros
from agentsearch_gym.version import __version__

each_kind = pytest.mark.parametrize(
    "make",
    [
        lambda: make_agent("lrta"),
        lambda: Navigator("lrta", (3, 3), (2, 2)),
        lambda: gym.make("AgentSearch/Rooms-v0"),
        lambda: gym.make_vec("AgentSearch/Rooms-v0", 2),
    ],
    ids=["agent", "navigator", "environment", "batch"],
)


class PicklerWithoutVersions(pickle.Pickler):
    """Pickles as version 0.3.0 did."""

    def reducer_override(self, thing):
        return object.__reduce_ex__(thing, 4) if isinstance(thing, OneVersionOnly) else NotImplemented


@each_kind
def test_a_pickle_of_another_version_is_refused(make):
    thing, other = make(), "9" * len(__version__)
    pickled = pickle.dumps(thing)
    assert type(pickle.loads(pickled)) is type(thing)
    with pytest.raises(InputError, match=f"pickled by agentsearch-gym {other}, and .* only the version that made it"):
        pickle.loads(pickled.replace(__version__.encode(), other.encode()))


@each_kind
def test_a_pickle_that_names_no_version_is_refused(make):
    file = io.BytesIO()
    PicklerWithoutVersions(file).dump(make())
    with pytest.raises(InputError, match=r"0\.3\.0 or earlier"):
        pickle.loads(file.getvalue())


def test_a_pickle_that_holds_the_watch_of_0_3_0_is_refused():
    with pytest.raises(InputError, match=r"0\.3\.0 or earlier"):
        pickle.loads(b"cagentsearch_gym.core.watch\nWatch\n.")


def reloaded(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("copy_of", [reloaded, deepcopy])
@pytest.mark.parametrize("length", [0, 3, 1001, 300_001])
def test_an_array_of_mostly_zeros_comes_back_whole_and_still_shared(copy_of, length):
    records = lazy_zeros(2 * length, record_type(g=np.int64, move=np.uint8)).reshape(2, length)
    flags = lazy_zeros(length, np.uint8)
    records["g"][:, ::777] = -5
    flags[-1:] = 9
    arrays = [records, flags, records["g"], flags[::-3]]
    *copies, same = copy_of([*arrays, flags])
    assert same is copies[1]
    for array, copy in zip(arrays, copies, strict=True):
        assert copy.dtype == array.dtype
        assert np.array_equal(copy, array)
        assert copy.flags.writeable
        assert not np.shares_memory(copy, array)


@pytest.mark.parametrize("name", ["lss-lrta", "dstar-lite", "sector-lrta"])
def test_a_saved_team_is_as_small_as_what_it_knows_and_goes_on_as_it_would_have(name):
    first = Navigator(name, (1024, 1024), (9, 0))
    units = [first, first.teammate()]
    places = [unit.step((0, 0)) for unit in units]
    saved = pickle.dumps(units)
    assert len(saved) < 100_000

    before = psutil.Process().memory_info().rss
    loaded = pickle.loads(saved)
    assert psutil.Process().memory_info().rss - before < 8 * 2**20

    def walk_round_a_wall(one, other):
        one.see(blocked=[(4, 0), (4, 1)])
        path = [places[1]]
        for _ in range(30):
            path.append(other.step(path[-1]))
        return path

    path = walk_round_a_wall(*loaded)
    assert path == walk_round_a_wall(*units)
    assert (4, 2) in path
    assert path[-1] == (9, 0)
