"""Releases against a real MLflow server, behind a proxy that loses, delays and interleaves requests."""

import itertools
import multiprocessing
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from support.registries import CREATE, LIST, MOVE, packaged, release, release_until_killed

from fullcount.effects.model import UNSETTLED, State
from fullcount.errors import TransientError, UsageError
from fullcount.project.release import OnDrift, Release
from fullcount.releases.cleanup import clean_model
from fullcount.releases.findings import read_sighting
from fullcount.releases.line import number_of
from fullcount.releases.managed import Managed
from fullcount.releases.promotion import Paused, roll_back
from fullcount.releases.registry.mlflow_registry import MlflowRegistry
from fullcount.releases.registry.quiet import mlflow
from fullcount.releases.resolution import reconcile_model, resolve
from fullcount.site import open_site


class Scene:
    def __init__(self, site, server_port):
        self.site, self.name, self._files = site, f"m{uuid.uuid4().hex}", {}
        self.model = Managed(site.ledger, MlflowRegistry(site), self.name, Release(keep=1), patience=120)
        self.by_hand = mlflow.MlflowClient(*[f"http://127.0.0.1:{server_port}"] * 2)

    def files(self, number):
        return self._files.get(number) or self._files.setdefault(number, packaged(self.site, number))

    def release(self, *numbers):
        for number in numbers:
            release(self.model, self.files(number))

    def set_policy(self, **changes):
        self.model = replace(self.model, policy=self.model.policy.but(**changes))

    def move_by_hand(self, number, alias="champion"):
        self.by_hand.set_registered_model_alias(self.name, alias, str(number))

    def reconcile(self, probe=False):
        return [finding.kind for finding in reconcile_model(self.model, probe)]

    def planes(self):
        with self.site.ledger.reading() as connection:
            seen = read_sighting(connection, self.name)
        return seen.control_plane, seen.data_plane

    def registry(self):
        """The alias, and all versions."""
        alias = self.by_hand.get_registered_model(self.name).aliases.get("champion")
        versions = self.by_hand.search_model_versions(f"name = '{self.name}'")
        return alias and int(alias), sorted(int(version.version) for version in versions)

    def ledger(self):
        """The champion, and the rollback targets. Nothing may be left open."""
        line = self.model.line()
        assert not [effect for effect in line.effects if effect.state in UNSETTLED]
        return number_of(line.recorded), [champion.version for champion in line.earlier]


@pytest.fixture
def scene(project, faults, server_port):
    project.declare()
    with open_site(project.root) as site:
        scene = Scene(site, server_port)
        scene.release(1)
        yield scene


def test_a_reply_lost_after_the_move_is_settled_by_looking_and_keeps_the_rollback_target(scene, faults):
    faults.lose_reply(MOVE)
    scene.release(2, 2)
    assert (scene.registry(), scene.ledger(), faults.count(MOVE)) == ((2, [1, 2]), (2, [1]), 2)
    roll_back(scene.model, "test")
    scene.release(2)
    assert (scene.registry(), scene.ledger()) == ((1, [1, 2]), (1, []))


def test_a_request_lost_before_the_move_is_sent_again_once_a_look_shows_that(scene, faults):
    faults.hold_back(MOVE)
    scene.release(2)
    assert (scene.registry(), scene.ledger(), scene.model.line().moves[-1].calls) == ((2, [1, 2]), (2, [1]), 2)


def test_a_reply_lost_after_creating_a_version_leaves_one_version(scene, faults):
    faults.lose_reply(CREATE, and_go_down=True)
    with pytest.raises(TransientError, match="is unknown"):
        scene.release(2)
    faults.proxy.is_down = False
    scene.release(2)
    assert (scene.registry(), scene.ledger(), faults.count(CREATE)) == ((2, [1, 2]), (2, [1]), 2)


def test_a_promotion_that_is_killed_between_any_two_steps_ends_with_one_version_and_its_rollback_target(scene, faults):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["fullcount.releases.registry.packages", "fullcount.releases.promotion", "pytest"])
    for steps in itertools.count(1):
        new = steps + 1
        arguments = (scene.site.project.root, faults.url, scene.name, scene.files(new), steps)
        worker = processes.Process(target=release_until_killed, args=arguments)
        worker.start()
        worker.join()
        if steps % 2:
            scene.reconcile()
        scene.release(new)
        assert (scene.registry(), scene.ledger()) == ((new, [*range(1, new + 1)]), (new, [*range(1, new)]))
        if worker.exitcode != -signal.SIGKILL:
            break
    # For each of two effects: the intent, the claim, the call and the outcome. And the upload.
    assert (worker.exitcode, steps - 1) == (0, 9)


def test_an_old_request_that_lands_after_a_newer_promotion_is_repaired_as_our_own(scene, faults):
    land = faults.hold_back(MOVE)
    scene.release(2, 3)
    land()
    assert scene.registry()[0] == 2
    assert scene.reconcile() == ["stale_write", "effect_settled"]
    assert (scene.registry(), scene.ledger()) == ((3, [1, 2, 3]), (3, [1, 2]))
    scene.move_by_hand(2)  # that request is accounted for now, so this is a person
    assert (scene.reconcile(), scene.registry()[0]) == (["alias_drift"], 2)


def test_a_lost_request_explains_no_move_once_its_window_has_passed(scene, faults):
    faults.hold_back(MOVE)
    scene.release(2, 3)
    scene.set_policy(late_writes=timedelta(0))
    scene.move_by_hand(2)
    assert (scene.reconcile(), scene.registry()[0]) == (["alias_drift"], 2)


def test_of_two_promotions_at_once_the_newer_wins_although_the_older_lands_last(scene, faults):
    def overtake(request):
        scene.release(3)
        return faults.proxy.forward(request)

    faults.on(MOVE, overtake)
    scene.release(2)
    assert (scene.registry(), scene.ledger()) == ((3, [1, 2, 3]), (3, [1, 2]))


def test_two_promotions_of_one_candidate_at_once_make_one_version_and_one_move(scene, faults):
    scene.files(2)
    with ThreadPoolExecutor() as threads:
        list(threads.map(scene.release, [2, 2]))
    assert (scene.registry(), scene.ledger(), faults.count(MOVE)) == ((2, [1, 2]), (2, [1]), 2)


def test_a_move_by_hand_back_to_an_earlier_champion_stands_and_pauses_promotions_until_it_is_adopted(scene):
    scene.release(2)
    scene.move_by_hand(1)
    with pytest.raises(Paused, match="moved to version 1 by someone else"):
        scene.release(3)
    assert (scene.reconcile(), scene.registry(), scene.ledger()) == (["alias_drift"], (1, [1, 2]), (2, [1]))
    resolve(scene.model, OnDrift.ADOPT, "test")
    scene.release(2)
    assert (scene.reconcile(), scene.registry(), scene.ledger()) == ([], (1, [1, 2]), (1, []))
    scene.release(3)
    assert (scene.registry(), scene.ledger()) == ((3, [1, 2, 3]), (3, [1]))


def test_a_rule_may_undo_a_move_to_a_strangers_version_but_only_a_person_adopts_it_unjudged(scene):
    stranger = scene.model.registry.register(scene.name, "", scene.files(7).package, {}).number
    scene.move_by_hand(stranger)
    scene.set_policy(on_drift=OnDrift.RESTORE)
    assert (scene.reconcile()[0], scene.registry(), scene.ledger()) == ("drift_resolved", (1, [1, 2]), (1, []))
    scene.move_by_hand(stranger)
    scene.set_policy(on_drift=OnDrift.ADOPT)
    assert (scene.reconcile(), scene.ledger()) == (["alias_drift"], (1, []))
    resolve(scene.model, OnDrift.ADOPT, "test")
    assert (scene.registry(), scene.ledger(), scene.planes()) == ((2, [1, 2]), (2, [1]), (True, True))


def test_a_deleted_champion_is_drift_and_is_restored_from_the_store(scene):
    scene.release(2)
    scene.by_hand.delete_model_version(scene.name, "2")
    assert (scene.reconcile(probe=True), scene.planes()) == (["alias_drift", "version_deleted"], (True, False))
    resolve(scene.model, OnDrift.RESTORE, "test")
    assert (scene.registry(), scene.ledger(), scene.planes()) == ((3, [1, 3]), (3, [1]), (True, True))
    assert scene.model.line().recorded.digest == scene.files(2).digest


def test_a_registered_model_that_was_deleted_is_restored_although_its_numbers_start_again(scene):
    scene.by_hand.delete_registered_model(scene.name)
    resolve(scene.model, OnDrift.RESTORE, "test")
    assert (scene.reconcile(probe=True), scene.registry(), scene.ledger()) == ([], (1, [1]), (1, []))


def test_a_replaced_artifact_is_drift_and_is_not_loaded(scene, project):
    run = scene.by_hand.get_model_version(scene.name, "1").run_id
    scene.by_hand.log_artifact(run, project.write("model.skops", "something else"), "model")
    assert (scene.reconcile(probe=True), scene.reconcile(), scene.planes()[1]) == (*[["artifact_replaced"]] * 2, None)
    resolve(scene.model, OnDrift.RESTORE, "test")
    assert (scene.reconcile(probe=True), scene.registry(), scene.ledger()) == ([], (2, [1, 2]), (2, []))


def test_clean_up_spares_what_a_promotion_a_rollback_or_a_hand_has_claimed_since_it_listed_the_versions(scene, faults):
    scene.release(2, 3, 4, 5)
    assert len(clean_model(scene.model, dry_run=True)) == 3

    def race():
        roll_back(scene.model, "test", to=2)
        scene.release(6)
        scene.move_by_hand(1, "staging")

    faults.after(LIST, lambda: faults.after(LIST, race))  # the first listing is the reconciler's
    assert [sentence.split()[0] for sentence in clean_model(scene.model)] == ["Kept", "Deleted", "Deleted"]
    assert (scene.reconcile(), scene.registry(), scene.ledger()) == ([], (6, [1, 2, 5, 6]), (6, [1, 2]))


def test_clean_up_in_the_middle_of_a_promotion_leaves_both_its_ends_and_the_rollback_target(scene, faults):
    scene.release(2, 3)
    faults.on(MOVE, lambda request: (clean_model(scene.model), faults.proxy.forward(request))[1])
    scene.release(4)
    assert (scene.registry(), scene.ledger()[0]) == ((4, [3, 4]), 4)
    roll_back(scene.model, "test")
    with pytest.raises(UsageError, match="Version 2 is not a former champion that is still in the registry"):
        roll_back(scene.model, "test")


def test_a_registry_that_is_down_is_unknown_and_a_rollback_waits_for_it(scene, faults):
    scene.release(2, 3)
    faults.proxy.is_down = True
    assert (scene.reconcile(probe=True), scene.planes()) == (["registry_unreachable"], (False, None))
    for _ in range(2):
        roll_back(scene.model, "test")
    assert (scene.registry()[0], scene.model.line().open_move.state) == (3, State.INTENDED)
    assert "No version" in clean_model(scene.model)[0]
    faults.proxy.is_down = False
    assert (scene.reconcile(probe=True), scene.planes()) == (["effect_settled"], (True, True))
    assert (scene.registry(), scene.ledger()) == ((2, [1, 2, 3]), (2, [1]))


def test_one_failed_read_is_no_finding_and_a_download_that_keeps_failing_does_not_blame_the_champion(scene, faults):
    download = ("GET", "/model/MLmodel")
    for kind in (download, LIST, ("GET", "/registered-models/get")):
        faults.on(kind, lambda request: (503, "text/plain", b"Service Unavailable"))
    assert (scene.reconcile(probe=True), scene.planes(), faults.waiting) == ([], (True, True), [])
    for _ in range(20):
        faults.hold_back(download)
    (finding,) = reconcile_model(scene.model, probe=True)
    assert (finding.kind, "rollback" in finding.message, scene.planes()) == ("files_unreachable", False, (True, None))


def test_more_versions_than_a_page_holds_are_all_seen_even_if_the_pages_shift(scene, faults):
    scene.model = replace(scene.model, registry=MlflowRegistry(scene.site, page_size=2))
    scene.model.registry.register(scene.name, "", scene.files(7).package, {})
    scene.release(3, 4, 5)
    faults.after(LIST, lambda: scene.by_hand.delete_model_version(scene.name, "2"))  # version 3 slips between pages
    assert scene.reconcile() == []
    clean_model(scene.model)
    assert (scene.registry(), scene.ledger()[0]) == ((5, [4, 5]), 5)


def test_a_shell_without_the_servers_address_does_not_take_everything_for_deleted(scene, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    (finding,) = reconcile_model(replace(scene.model, registry=MlflowRegistry(scene.site)), probe=True)
    assert (finding.kind, "Set MLFLOW_TRACKING_URI" in finding.message) == ("registry_unreachable", True)


def test_a_password_in_the_address_reaches_neither_a_message_nor_the_ledger(scene, faults, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", faults.url.replace("//", "//robot:hunter2@"))
    scene.model = replace(scene.model, registry=MlflowRegistry(scene.site))
    faults.lose_reply(MOVE, and_go_down=True)
    with pytest.raises(TransientError) as failure:
        scene.release(2)
    stored = b"".join(file.read_bytes() for file in scene.site.project.state_folder.glob("ledger.db*"))
    assert ("127.0.0.1" in str(failure.value), "hunter2" in str(failure.value), b"hunter2" in stored) == (
        True,
        False,
        False,
    )
