"""Each partition's measurements and acceptance. They are kept in the instance, which every run can reach."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace

import dagster as dg

from fullcount.ledger.attempts import decode, encode, heads_of, record
from fullcount.ledger.decisions import Decision, add_decision
from fullcount.records import Attempt, Status
from fullcount.site import Site
from orchestration_assets.runtime.dagster_private import read_values, write_value

_PASSED, _FAILED, _ACCEPTED = "passed", "failed", "accepted"


class Memory:
    def __init__(self, instance: dg.DagsterInstance, check: dg.AssetCheckKey, keys: Iterable[str]) -> None:
        self._instance, self._prefix = instance, f"fullcount/{check.to_user_string()}/"
        stored = read_values(instance, {self._prefix + key for key in keys})
        self._known = {name.removeprefix(self._prefix): json.loads(text) for name, text in stored.items()}

    def __contains__(self, key: str) -> bool:
        return key in self._known

    def passed_before(self, key: str) -> int:
        return sum(other < key and _PASSED in entry for other, entry in self._known.items())

    def recall(self, site: Site, asset: str) -> None:
        """Put all that is known into a ledger, by which the judge goes."""
        for verdict in (_PASSED, _FAILED):
            heads = heads_of(site.ledger, asset)
            attempts = (decode(entry[verdict]) for entry in self._known.values() if verdict in entry)
            record(site.ledger, [(one, heads.get(one.partition)) for one in attempts], lambda _: True)
        with site.ledger.writing() as connection:
            for entry in (entry for entry in self._known.values() if _ACCEPTED in entry):
                add_decision(connection, Decision(**entry[_ACCEPTED]))

    def keep(self, judged: Attempt, acceptance: Decision | None = None) -> None:
        """A partition that fails leaves its last good measurements in the history."""
        entry = {name: value for name, value in self._known.get(judged.partition, {}).items() if name != _FAILED}
        without_values = replace(judged, result=replace(judged.result, failing_rows=()))
        entry[_PASSED if judged.status is Status.PUBLISHED else _FAILED] = encode(without_values)
        entry |= {_ACCEPTED: asdict(acceptance)} if acceptance else {}
        self._known[judged.partition] = entry
        write_value(self._instance, self._prefix + judged.partition, json.dumps(entry))
