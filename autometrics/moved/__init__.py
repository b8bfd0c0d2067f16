"""Makes the old paths in the table of moved names import. Nothing is loaded until it is asked for."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


class MovedFinder:
    """Goes first in `sys.meta_path`, or a moved package would load its modules again under old names."""

    def __init__(self, table: Mapping[str, str]) -> None:
        self._modules = {old: new for old, new in table.items() if ":" not in old}
        # Python reads `from old_package import child` as a child of the new package.
        for old, new in list(self._modules.items()):
            parent, _, child = old.rpartition(".")
            self._modules.setdefault(f"{self.current(parent)}.{child}", new)
        self._names: dict[str, dict[str, str]] = {}
        for old, new in table.items():
            module, _, names = old.partition(":")
            for name in names.split():
                self._names.setdefault(self.current(module), {})[name] = new

    def current(self, module: str) -> str:
        if self._modules.get(module, module) != module:
            return self.current(self._modules[module])
        parent, _, child = module.rpartition(".")
        if parent and (moved := self.current(parent)) != parent:
            return self.current(f"{moved}.{child}")
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (current := self.current(name)) != name:
            return ModuleSpec(name, _Alias(name, current))
        if name in self._names and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _WithMovedNames(name, spec.origin, self._names[name])
            return spec
        return None


class _Alias(SourceFileLoader):
    """Its `path` is the name of the module that stands in."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(self.path)


class _WithMovedNames(SourceFileLoader):
    def __init__(self, name: str, path: str, moved: Mapping[str, str]) -> None:
        super().__init__(name, path)
        self._moved = moved

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = self._fetch
        super().exec_module(module)
        vars(module)["__all__"] = sorted({*vars(module).get("__all__", ()), *self._moved})

    def _fetch(self, name: str) -> object:
        if name not in self._moved:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        module, _, renamed = self._moved[name].partition(":")
        return getattr(import_module(module), renamed or name)
