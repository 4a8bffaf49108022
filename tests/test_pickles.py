"""A pickle serves only the version of the package that made it."""

import io
import pickle

import gymnasium as gym
import pytest

from agentsearch_gym import InputError, Navigator, make_agent
from agentsearch_gym.core.pickling import OneVersionOnly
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
