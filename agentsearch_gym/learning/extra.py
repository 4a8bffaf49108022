"""The `learn` extra, which brings PyTorch and Stable-Baselines3, may not be installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentsearch_gym.errors import InputError


@contextmanager
def needing_the_learn_extra() -> Iterator[None]:
    """Turn a failed import into a message that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: pip install 'agentsearch-gym[learn]'") from None
