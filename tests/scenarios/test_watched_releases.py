"""What the watchdog says of releases, and releases on shared state."""

import re

import pytest
from support.watching import receiving, watch

from fullcount.monitoring.watchdog.page import status_page
from fullcount.releases.registry.contract import Unreachable
from fullcount.releases.registry.mlflow_registry import MlflowRegistry
from fullcount.site import open_site


def alias_row(project):
    """The alias, the recorded and the actual version, whether it can be changed, and whether it predicts."""
    table = re.search(r'<table id="aliases">(.*?)</table>', status_page(watch(project)), re.DOTALL)[1]
    cells = re.findall(r"<td.*?>(.*?)</td>", table)
    return [*cells[:3], *cells[4:]]


def on_registry(project, method, *arguments):
    with open_site(project.root) as site:
        return getattr(MlflowRegistry(site), method)("trip_time", *arguments)


def test_an_exception_drift_and_a_lost_registry_each_raise_an_alert_and_recover(project, trips, build, monkeypatch):
    with receiving() as receiver:

        def news():
            watch(project)
            titles = [title.removeprefix("[scratch] ") for title in receiver.titles()]
            receiver.requests.clear()
            return titles

        def retrain(alpha, bound):
            trips(alpha, {"alerts": [receiver.url]}, gates={"close": {"metric": "error", "at_most": bound}})
            build()

        retrain(9, 0)
        assert "champion stays" in watch(project).conditions[0].in_words
        assert news() == ["trip_time_gates held"]
        assert project.call("waive", "trip_time", "close", "--for", "1d", "--reason", "a trial").status == 0
        build()
        assert news()[1:] == ["trip_time has passed its gates only by an exception"]
        retrain(8, 5)
        assert news() == ["recovered: the newest candidate of trip_time needs no exception"]

        on_registry(project, "set_alias", "champion", 1)
        assert project.call("reconcile").status == 1
        assert "moved to version 1" in receiver.messages()[0]["message"]
        assert news() == ["the registry differs from the record of trip_time"]
        assert alias_row(project) == ["trip_time@champion", "version 2", "version 1", "yes", "yes"]
        assert project.call("drift", "restore", "trip_time", "--reason", "a slip").status == 0
        assert news() == ["recovered: the registry agrees with the record of trip_time again"]

        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", f"http://me:t0ps3cret@{receiver.address}")  # it is no registry
            assert "t0ps3cret" not in project.call("reconcile").text + str(receiver.requests)
        assert news() == ["the registry or the champion of trip_time cannot be used"]
        assert alias_row(project) == ["trip_time@champion", "version 2", "version 2", "no", "unknown"]
        assert project.call("reconcile").status == 0
        assert news() == ["recovered: the champion of trip_time can be used again"]

    for file in (project.root / ".fullcount").glob("ledger.db*"):
        assert b"t0ps3cret" not in file.read_bytes()
        file.unlink()
    assert "is in use already" in project.json("reconcile")[0]["message"], "for a project that has released nothing"


@pytest.mark.cluster
def test_on_postgresql_and_s3_a_model_is_released_rolled_back_and_restored_from_the_store(
    project, trips, build, cluster, faults
):
    shared = cluster.settings(broker=cluster.broker)
    gates = {"no_worse": {"metric": "error", "against": "champion", "at_most": 0}}

    def forget_the_cache():
        for file in (project.root / ".fullcount/store").glob("*.*"):
            file.unlink()

    for alpha in (9, 8):
        trips(alpha, {"shared": shared}, gates=gates, approval="anyone")
        build()
        forget_the_cache()
        assert project.call("approve", "trip_time").status == 0
        assert build()["trip_time_release"] == {"built": 1}
    assert on_registry(project, "aliases") == {"champion": 2}
    assert project.call("rollback", "trip_time").status == 0
    build()
    assert on_registry(project, "aliases") == {"champion": 1}

    on_registry(project, "delete_version", 1)
    assert {finding["kind"] for finding in project.json("reconcile")} == {"alias_drift", "version_deleted"}
    forget_the_cache()
    assert project.call("drift", "restore", "trip_time", "--reason", "a slip").status == 0
    assert alias_row(project) == ["trip_time@champion", "version 3", "version 3", "yes", "yes"]
    assert "Deleted trip_time version 2" in project.call("gc").out
    assert project.json("reconcile") == []

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI")
        assert [finding["kind"] for finding in project.json("reconcile")] == ["registry_unreachable"]
        with pytest.raises(Unreachable, match="Each worker would have a registry of its own"):
            on_registry(project, "aliases")
