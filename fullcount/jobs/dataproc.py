"""Run a job as a Dataproc Serverless batch, through Google's own client."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from google.api_core.exceptions import ClientError, Conflict, GoogleAPICallError, NotFound
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud.dataproc_v1 import Batch, BatchControllerClient, CreateBatchRequest
from google.protobuf.json_format import ParseDict, ParseError  # type: ignore[import-untyped, unused-ignore]

from fullcount.digests import digest_of_text
from fullcount.effects.model import NotApplied
from fullcount.errors import FullcountError
from fullcount.jobs.runner import JobStatus, Sighting
from fullcount.project.job import Credentials

_ENDINGS = {
    Batch.State.SUCCEEDED: JobStatus.SUCCEEDED,
    Batch.State.FAILED: JobStatus.FAILED,
    Batch.State.CANCELLED: JobStatus.CANCELLED,
}
_CUT_SHORT = (408, 499)  # the client errors that do not say what became of the request


class DataprocRunner:
    poll_seconds = 10.0

    def __init__(
        self,
        job_id: str,
        project: str,
        region: str,
        credentials: str,
        endpoint: str | None,
        batch: dict[str, Any],
        request_seconds: float,
    ) -> None:
        self.request_seconds = request_seconds
        self._id, self._batch, self._parent = job_id, batch, f"projects/{project}/locations/{region}"
        self._service = (endpoint or f"{region}-dataproc.googleapis.com", credentials)

    def submit(self) -> None:
        try:
            batch = Batch.wrap(ParseDict(self._batch, Batch.pb()()))
        except ParseError as error:
            raise NotApplied(f"`batch` is not a Dataproc batch: {' '.join(str(error).split())}") from None
        request = CreateBatchRequest(
            parent=self._parent, batch=batch, batch_id=self._id, request_id=digest_of_text(self._id)[:32]
        )
        with self._calling() as client:
            try:
                client.create_batch(request, retry=None, timeout=self.request_seconds)
            except ClientError as error:
                if error.code in _CUT_SHORT:
                    raise
                # 409 means that the batch exists, or else that the request was aborted.
                if not (isinstance(error, Conflict) and self._get()):
                    raise NotApplied(_describe(error)) from None

    def look(self) -> Sighting | None:
        if (batch := self._get()) is None:
            return None
        status = _ENDINGS.get(batch.state, JobStatus.UNFINISHED)
        has_error = status in (JobStatus.FAILED, JobStatus.CANCELLED)
        return Sighting(status, " ".join(batch.state_message.split()) if has_error else "")

    def cancel(self) -> bool:
        """The API has no call to cancel a batch. Its operation is cancelled instead."""
        batch = self._get()
        if batch is not None and batch.state not in (*_ENDINGS, Batch.State.CANCELLING):
            with self._calling() as client:
                client.cancel_operation({"name": batch.operation}, retry=None, timeout=self.request_seconds)
        return batch is not None

    def _get(self) -> Batch | None:
        with self._calling() as client:
            try:
                name = f"{self._parent}/batches/{self._id}"
                return client.get_batch(name=name, retry=None, timeout=self.request_seconds)
            except NotFound:
                return None

    @contextmanager
    def _calling(self) -> Iterator[BatchControllerClient]:
        try:
            yield _client(*self._service)
        except GoogleAPICallError as error:
            raise FullcountError(_describe(error)) from None
        except GoogleAuthError as error:
            raise FullcountError(f"Google's credentials cannot be used: {error}") from None
        except OSError as error:  # which all errors of `requests` are
            raise FullcountError(f"Dataproc cannot be reached at {self._service[0]}: {type(error).__name__}") from None
        except ValueError as error:  # the client found no URL for these names
            raise FullcountError(f"{self._parent} is not a project and a region.") from error


@cache
def _client(endpoint: str, credentials: str) -> BatchControllerClient:
    return BatchControllerClient(
        credentials=AnonymousCredentials() if credentials == Credentials.ANONYMOUS else None,
        transport="rest",
        client_options={"api_endpoint": endpoint},
    )


def _describe(error: GoogleAPICallError) -> str:
    """The client starts its message with the method and the URL, whose names must not match an error rule."""
    message = error.message.partition(": ")[2] or error.message
    reasons = [str(detail["reason"]) for detail in error.details if isinstance(detail, dict) and "reason" in detail]
    return " ".join([f"HTTP {error.code:d}:", *message.split(), *(f"[{reason}]" for reason in reasons)])
