"""Dagster's UI without a browser: each method sends the request that one of its buttons does."""

import json
import urllib.request
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

import yaml

from support.processes import eventually

ASSET_JOB = "__ASSET_JOB"
LAUNCHED = "__typename ... on LaunchRunSuccess { run { id } } ... on Error { message }"
METADATA = """metadataEntries {
  label ... on TextMetadataEntry { text } ... on MarkdownMetadataEntry { text: mdStr }
  ... on IntMetadataEntry { intValue }
}"""
RUN = "id status parentRunId tags { key value } assetSelection { path } stepStats { stepKey status }"
ENDED = ("SUCCESS", "FAILURE", "CANCELED")


def key_of(name):
    return {"path": name.split("/")}


def entries(holder):
    return {entry["label"]: entry.get("text", entry.get("intValue")) for entry in holder["metadataEntries"]}


def tags_of(run):
    return {tag["key"]: tag["value"] for tag in run["tags"]}


def steps_of(run):
    return {step["stepKey"]: step["status"] for step in run["stepStats"]}


def form_in(markdown, decision):
    """Return what a link fills the launchpad with."""
    link = markdown.partition(f"[{decision}](")[2].partition(")")[0]
    return yaml.safe_load(parse_qs(urlsplit(link).query)["config"][0])


@dataclass
class DagsterUI:
    url: str
    location: str = "fullcount"

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=180) as response:
            answer = json.load(response)
        assert "errors" not in answer, answer["errors"]
        return next(iter(answer["data"].values()))

    def node(self, name, fields):
        query = (
            f"query ($key: AssetKeyInput!) {{ assetNodeOrError(assetKey: $key) {{ ... on AssetNode {{ {fields} }} }} }}"
        )
        return self.ask(query, key=key_of(name))

    def checks(self, name, fields="name"):
        return self.node(name, f"assetChecksOrError {{ ... on AssetChecks {{ checks {{ {fields} }} }} }}")[
            "assetChecksOrError"
        ]["checks"]

    def check(self, name, check):
        """Return a check's headline: its status, its description and its metadata."""
        fields = f"name executionForLatestMaterialization {{ status evaluation {{ severity description {METADATA} }} }}"
        shown = next(one for one in self.checks(name, fields) if one["name"] == check)
        execution = shown["executionForLatestMaterialization"] or {"status": None, "evaluation": None}
        result = execution["evaluation"] or {"severity": "", "description": "", "metadataEntries": []}
        status = "WARNED" if (execution["status"], result["severity"]) == ("FAILED", "WARN") else execution["status"]
        return status, result["description"], entries(result)

    def colours(self, name):
        """Return the state of each partition that is not missing."""
        ranges = "... on TimePartitionStatuses { ranges { status startKey endKey } }"
        node = self.node(name, f"partitionKeys assetPartitionStatuses {{ {ranges} }}")
        return {
            key: span["status"]
            for span in node["assetPartitionStatuses"]["ranges"]
            for key in node["partitionKeys"]
            if span["startKey"] <= key <= span["endKey"]
        }

    def events(self, name, kind="assetMaterializations", partition=None):
        """Return them newest first."""
        which = f'(partitions: ["{partition}"])' if partition else ""
        return self.node(name, f"events: {kind}{which} {{ partition runId {METADATA} }}")["events"]

    def materialize(self, *names, partition=None):
        tags = [{"key": "dagster/partition", "value": partition}] if partition else []
        return self._launch(
            ASSET_JOB, tags, assetSelection=list(map(key_of, names)), assetCheckSelection=self._all(names)
        )

    def execute_checks(self, name):
        assert {check["able"] for check in self.checks(name, "able: canExecuteIndividually")} == {"CAN_EXECUTE"}
        return self._launch(ASSET_JOB, assetSelection=[], assetCheckSelection=self._all([name]))

    def launch_job(self, job, config=None, tags=None):
        return self._launch(job, [{"key": key, "value": value} for key, value in (tags or {}).items()], config)

    def reexecute(self, run, strategy="ALL_STEPS"):
        call = f"launchPipelineReexecution(reexecutionParams: $how) {{ {LAUNCHED} }}"
        query = f"mutation ($how: ReexecutionParams) {{ {call} }}"
        return self._finished(self.ask(query, how={"parentRunId": run["id"], "strategy": strategy}))

    def backfill(self, *names, partitions=None, config=None):
        """Return how it ended, and its runs."""
        which = {"partitionNames": partitions} if partitions else {"allPartitions": True}
        launched = self.ask(
            "mutation ($how: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $how) "
            "{ ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }",
            how={"assetSelection": list(map(key_of, names)), "runConfigData": json.dumps(config or {}), **which},
        )
        assert "backfillId" in launched, launched
        query = (
            "query ($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"
        )
        ended = eventually(lambda: {self.ask(query, id=launched["backfillId"])["status"]} - {"REQUESTED"}, 800)
        return ended.pop(), self.runs({"dagster/backfill": launched["backfillId"]})

    def runs(self, tags=None):
        """Return them newest first."""
        query = (
            f"query ($only: RunsFilter) {{ runsOrError(filter: $only) {{ ... on Runs {{ results {{ {RUN} }} }} }} }}"
        )
        only = {"tags": [{"key": key, "value": value} for key, value in (tags or {}).items()]}
        return self.ask(query, only=only)["results"]

    def log(self, run, *levels):
        events = self.ask(
            "query ($id: ID!) { logsForRun(runId: $id) "
            "{ ... on EventConnection { events { ... on MessageEvent { level message } } } } }",
            id=run["id"],
        )["events"]
        return "\n".join(event["message"] for event in events if event["level"] in levels)

    def report_materialization(self, name, partition):
        call = "reportRunlessAssetEvents(eventParams: $what) { __typename }"
        query = f"mutation ($what: ReportRunlessAssetEventsParams!) {{ {call} }}"
        what = {"eventType": "ASSET_MATERIALIZATION", "assetKey": key_of(name), "partitionKeys": [partition]}
        assert self.ask(query, what=what)["__typename"] == "ReportRunlessAssetEventsSuccess"

    def wipe(self, name):
        query = (
            "mutation ($what: [PartitionsByAssetSelector!]!) { wipeAssets(assetPartitionRanges: $what) { __typename } }"
        )
        assert self.ask(query, what=[{"assetKey": key_of(name)}])["__typename"] == "AssetWipeSuccess"

    def is_unsynced(self, name, partitions=()):
        field = f"staleStatusByPartition(partitions: {json.dumps(partitions)})" if partitions else "staleStatus"
        return "STALE" in self.node(name, f"status: {field}")["status"]

    def _all(self, names):
        return [{"assetKey": key_of(name), "name": check["name"]} for name in names for check in self.checks(name)]

    def _launch(self, job, tags=(), config=None, **selection):
        where = {"repositoryLocationName": self.location, "repositoryName": "__repository__", "jobName": job}
        how = {
            "selector": where | selection,
            "executionMetadata": {"tags": tags},
            "runConfigData": json.dumps(config or {}),
        }
        query = (
            f"mutation ($how: ExecutionParams!) {{ launchPipelineExecution(executionParams: $how) {{ {LAUNCHED} }} }}"
        )
        return self._finished(self.ask(query, how=how))

    def _finished(self, launched):
        assert launched["__typename"] == "LaunchRunSuccess", launched
        query = f"query ($id: ID!) {{ runOrError(runId: $id) {{ ... on Run {{ {RUN} }} }} }}"
        return eventually(lambda: (run := self.ask(query, id=launched["run"]["id"]))["status"] in ENDED and run, 600)
