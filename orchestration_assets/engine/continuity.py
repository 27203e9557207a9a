"""Rows that come out as they are served keep their identity, whatever bytes a library has written for them."""

from dataclasses import replace

from fullcount.ledger.attempts import attempts_by_id
from fullcount.records import Artifact, Head, Result
from fullcount.site import Site


def continued(site: Site, result: Result, head: Head | None) -> Result:
    artifact = result.artifact
    if not (
        artifact
        and artifact.column_digests
        and head
        and head.served_identity
        and _has_served_rows(site, artifact, head)
    ):
        return result
    # A computed table's content is the digest of its bytes, and an acceptance is bound to that.
    content = head.served_content if result.content == artifact.digest else result.content
    known_as = "" if head.served_identity == artifact.rows_digest else head.served_identity
    return replace(result, artifact=replace(artifact, known_as=known_as), content=content or "")


def _has_served_rows(site: Site, artifact: Artifact, head: Head) -> bool:
    if artifact.name == head.served_artifact or artifact.rows_digest == head.served_identity:
        return True
    if "." not in (head.served_identity or "") or artifact.layout != head.served_layout:
        return False
    # It is known by the name of a file, as all tables of ledger format 0001 are.
    (served,) = attempts_by_id(site.ledger, [head.served_id or 0]).values()
    assert served.result.artifact
    name, digests = served.result.artifact.name, served.result.artifact.column_digests
    if not digests and site.store.holds(name):
        from fullcount.store.parquet import column_digests_of

        digests = column_digests_of(site.store.path(name))
    return digests == artifact.column_digests
