"""A pickle of an agent, a `Navigator` or an environment serves only the version of the package that made it.

Their state is laid out for one version's kernels, which check no indices.
"""

from collections.abc import Callable
from typing import Any, SupportsIndex

from agentsearch_gym.errors import InputError
from agentsearch_gym.version import __version__

_CHECKED = "_pickle_was_checked"  # an attribute that an object has only while it is being loaded


class OneVersionOnly:
    """A base class whose pickles name the package's version, and are refused by any other."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        reduced = super().__reduce_ex__(protocol)
        if isinstance(reduced, str):
            return reduced
        make, arguments, *state = reduced
        return _make_if_same_version, (__version__, type(self).__name__, make, arguments), *state

    def __setstate__(self, state: Any) -> None:
        """Load the attributes as `pickle` would, unless the pickle named no version."""
        if not vars(self).pop(_CHECKED, False):
            raise other_version(type(self).__name__, made_by=None)
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(attributes or {})
        for name, value in slots.items():
            setattr(self, name, value)


def _make_if_same_version(version: str, kind: str, make: Callable[..., object], arguments: tuple[Any, ...]) -> object:
    """Make the empty object. Every version's pickles call this by name, before any of their state is read."""
    if version != __version__:
        raise other_version(kind, made_by=version)
    made = make(*arguments)
    vars(made)[_CHECKED] = True
    return made


def other_version(kind: str, made_by: str | None) -> InputError:
    """Return the refusal of a pickle. Those of 0.3.0 and earlier name no version."""
    return InputError(
        f"this {kind} was pickled by agentsearch-gym {made_by or '0.3.0 or earlier'}, and a pickle serves only the "
        f"version that made it; load it with that version, or make it again with this one ({__version__})"
    )
