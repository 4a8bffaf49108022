"""An agent from a script or a notebook. It cannot be imported, so it is pickled, and is known by its pickle."""

import hashlib
import io
import pickle
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.task import UnfitWorkerError
from agentsearch_gym.study.user_code.bytecode import THIS_PYTHON, can_run


@dataclass(frozen=True)
class ScriptAgent:
    """The pickle of a class, function or object that makes agents.

    Attributes:
        digest: A hash that is the same in any process, and after an edit to anything that the agent does not use.
        modules: The modules that it refers to.
        python: The version of Python that pickled it, or None if that was not recorded.
    """

    digest: str
    modules: frozenset[str]
    pickled: bytes = field(repr=False)
    python: str | None = THIS_PYTHON
    unpickler: type[pickle.Unpickler] = pickle.Unpickler

    @classmethod
    def of(cls, factory: object) -> "ScriptAgent":
        sent = io.BytesIO()
        hashed = io.BytesIO()
        stable = _StablePickler(hashed)
        try:
            _CopyingPickler(sent).dump(factory)
            stable.dump(factory)
        except Exception as error:
            raise InputError(f"cannot send the agent to a worker: {error}; define it in a module") from error
        digest = hashlib.sha256(hashed.getvalue()).hexdigest()
        return cls(digest=digest, modules=frozenset(stable.modules), pickled=sent.getvalue())

    def load(self) -> object:
        """Return a copy of what the script defined."""
        if not can_run(self.pickled, self.python):
            needed = f"Python {self.python}" if self.python else "the version of Python that ran the study"
            raise UnfitWorkerError(
                f"this agent is from a script or notebook, so its code needs {needed}, and this is Python {THIS_PYTHON}"
            )
        try:
            return self.unpickler(io.BytesIO(self.pickled)).load()
        except (AttributeError, ImportError) as error:
            advice = "move a compiled agent out of the script or notebook, into a module"
            raise UnfitWorkerError(f"a worker cannot load its work: {error}; {advice}") from None


class _CopyingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """Pickle a class without the random id that cloudpickle gives it.

        With the id, unpickling in this process would overwrite the user's own class, where a copy is wanted.
        """
        reduced = super().reducer_override(value)
        if not _defines_a_class(value, reduced):
            return reduced
        make_class, (*definition, _id, extra), *state = reduced
        return make_class, (*definition, None, extra), *state


class _StablePickler(_CopyingPickler):
    """Writes a pickle that is only hashed. It leaves out line numbers, and all that differs between processes."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()

    def persistent_id(self, value: object) -> list[object] | None:
        if isinstance(value, str):  # Pickle notes when two equal texts are one object, which is chance.
            return [value.encode(errors="surrogatepass")]
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        return None

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            value = value.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
            return self.dispatch_table[CodeType](value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return super().reducer_override(value)
        function = getattr(value, "py_func", value)
        if isinstance(function, FunctionType | type):
            self.modules.add(function.__module__ or "")
            if function is not value and function.__module__ == "__main__":  # A kernel would give only its name.
                return tuple, ([function],)
        reduced = super().reducer_override(value)
        if _defines_a_class(value, reduced):
            attributes, _ = reduced[2]  # This is a copy of the class's own dictionary.
            attributes.pop("__firstlineno__", None)  # Classes have it from Python 3.13.
        return reduced


def _defines_a_class(value: object, reduced: object) -> bool:
    """Tell whether cloudpickle has reduced a class to its definition and attributes, and not merely to its name."""
    return isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) > 2
