import uuid
from dataclasses import replace

import pytest
from support.memory_registry import MemoryRegistry
from support.registries import packaged

from fullcount.effects.model import NotApplied
from fullcount.releases.registry.mlflow_registry import MlflowRegistry
from fullcount.site import open_site


@pytest.mark.parametrize("kind", ["memory", "embedded", "server"])
def test_each_registry_keeps_the_contract(project, request, kind):
    project.declare()
    if kind == "server":
        request.getfixturevalue("faults")
    with open_site(project.root) as site:
        registry, files, name = MlflowRegistry(site), packaged(site, 1), f"m{uuid.uuid4().hex}"
        if kind == "memory":
            registry, files = MemoryRegistry(), replace(files, fingerprint=files.package)
        assert (registry.aliases(name), registry.versions(name), registry.version(name, 1)) == ({}, [], None)

        first, twin, other = (registry.register(name, effect, files.package, {}) for effect in "aab")
        assert [version.number for version in registry.versions(name)] == [1, 2, 3]
        assert [registry.registered_by(name, effect) for effect in "abc"] == [first, other, None]
        assert registry.version(name, 2) == twin
        assert [registry.examine(name, 1, print_, files.sample) for print_ in (files.fingerprint, "")] == [True, False]
        assert registry.take_copy(name, 1)[0] == files.fingerprint

        for alias, number in (("champion", 1), ("champion", 3), ("staging", 2)):
            registry.set_alias(name, alias, number)
        assert registry.aliases(name) == {"champion": 3, "staging": 2}
        registry.delete_version(name, 3)
        assert (registry.aliases(name), registry.version(name, 3)) == ({"staging": 2}, None)
        assert registry.registered_by(name, "b") is None
        with pytest.raises(NotApplied):
            registry.set_alias(name, "champion", 3)
        with pytest.raises(NotApplied):
            registry.delete_version(name, 3)
        assert registry.register(name, "d", files.package, {}).number == 4
