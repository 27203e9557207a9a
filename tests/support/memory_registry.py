"""A registry in memory. It passes the same contract tests as MLflow does."""

import itertools

from fullcount.effects.model import NotApplied
from fullcount.releases.registry.contract import Version


class MemoryRegistry:
    """A version's fingerprint is the name of its package."""

    address = ""

    def __init__(self):
        self._versions, self._aliases, self._packages, self._clock = {}, {}, {}, itertools.count(1)

    def aliases(self, model):
        return dict(self._aliases.get(model, {}))

    def versions(self, model):
        return [version for version in self._versions.get(model, []) if version]

    def version(self, model, number):
        return next((version for version in self.versions(model) if version.number == number), None)

    def registered_by(self, model, effect):
        return next((version for version in self.versions(model) if version.effect == effect), None)

    def register(self, model, effect, package, lineage):
        versions = self._versions.setdefault(model, [])
        versions.append(Version(len(versions) + 1, next(self._clock), effect))
        self._packages[model, len(versions)] = package
        return versions[-1]

    def set_alias(self, model, alias, number):
        self._require(model, number)
        self._aliases.setdefault(model, {})[alias] = number

    def delete_version(self, model, number):
        self._require(model, number)
        self._versions[model][number - 1] = None
        self._aliases[model] = {alias: at for alias, at in self.aliases(model).items() if at != number}

    def examine(self, model, number, fingerprint, sample):
        return self._packages[model, number] == fingerprint

    def take_copy(self, model, number):
        return self._packages[model, number], ""

    def _require(self, model, number):
        if not self.version(model, number):
            raise NotApplied(f"There is no version {number}.")
