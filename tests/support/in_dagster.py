"""Runs and sensor ticks in this process, for a project that is merged into a team's definitions."""

from dataclasses import dataclass

import dagster as dg

from orchestration_assets import FullcountResource, build_definitions
from support.projects import ScratchProject

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def keys(*names):
    return [dg.AssetKey.from_user_string(name) for name in names]


def between(first, last):
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


@dataclass
class Team:
    project: ScratchProject
    instance: dg.DagsterInstance
    own: tuple = ()  # assets and checks

    def definitions(self):
        resources = {"fullcount": FullcountResource(project=str(self.project.root))}
        return dg.Definitions.merge(build_definitions(self.project.root), dg.Definitions(self.own, resources=resources))

    def job(self):
        return self.definitions().resolve_implicit_global_asset_job_def()

    def execute(self, job, **options):
        return job.execute_in_process(QUIET, self.instance, raise_on_error=False, **options)

    def materialize(self, *names, **options):
        return self.execute(self.job(), asset_selection=keys(*names) or None, **options)

    def execute_checks(self, name):
        job = self.job()
        checks = {check for check in job.asset_layer.asset_graph.asset_check_keys if [check.asset_key] == keys(name)}
        return self.execute(job.get_subset(asset_selection=set(), asset_check_selection=checks))

    def tick(self, sensor, cursor=None):
        definitions = self.definitions()
        context = dg.build_sensor_context(instance=self.instance, definitions=definitions, cursor=cursor)
        return definitions.resolve_sensor_def(f"scratch_{sensor}").evaluate_tick(context)

    def launch(self, request):
        selection = {
            "asset_selection": set(request.asset_selection),
            "asset_check_selection": set(request.asset_check_keys),
        }
        return self.execute(self.job().get_subset(**selection), tags=request.tags)

    def follow(self, sensor):
        """Tick, and return the results of the runs that were asked for."""
        return [self.launch(request) for request in self.tick(sensor).run_requests]

    def colours(self, name, partitions):
        (key,) = keys(name)
        definition = self.definitions().resolve_asset_graph().get(key).partitions_def
        found = self.instance.get_status_by_partition(key, partitions, definition) or dict.fromkeys(partitions)
        return [status and status.value for status in found.values()]

    def announced(self, name):
        records = self.instance.fetch_materializations(keys(name)[0], 1000, ascending=True).records
        return [record.partition_key for record in records]

    def headline(self, name, check):
        return self.instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(*keys(name), check)).evaluation
