"""S3 and its likes, through boto3. The endpoint and the credentials come from its usual settings."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import IO, Any

from fullcount.errors import FullcountError, TransientError, UsageError

SCHEME = "s3://"
THREADS = 8


def split(url: str) -> tuple[str, str]:
    bucket, _, key = url.removeprefix(SCHEME).partition("/")
    return bucket, key


def objects(url: str) -> Iterator[dict[str, Any]]:
    """Yield S3's entry for each object whose address starts like this."""
    bucket, prefix = split(url)
    with _reaching(url) as client:
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            yield from page.get("Contents", ())


def exists(url: str) -> bool:
    bucket, key = split(url)
    try:
        with _reaching(url) as client:
            client.head_object(Bucket=bucket, Key=key)
    except FileNotFoundError:
        return False
    return True


@contextmanager
def reading(url: str) -> Iterator[IO[bytes]]:
    """Yield one version of an object as a stream, which raises if it ends early."""
    bucket, key = split(url)
    # Entering the body itself would give the raw stream, which does not check the length.
    with _reaching(url) as client, closing(client.get_object(Bucket=bucket, Key=key)["Body"]) as body:
        yield body


def upload(path: str, url: str) -> None:
    with _reaching(url) as client:
        client.upload_file(path, *split(url))


def delete(url: str) -> None:
    bucket, key = split(url)
    with _reaching(url) as client:
        client.delete_object(Bucket=bucket, Key=key)


@cache
def _client() -> Any:
    try:
        from boto3.session import Session
        from botocore.config import Config
    except ImportError:
        raise UsageError('S3 is an extra. Install fullcount with it: pip install ".[s3]"') from None
    return Session().client("s3", config=Config(retries={"mode": "standard"}, max_pool_connections=2 * THREADS))


@contextmanager
def _reaching(url: str) -> Iterator[Any]:
    client = _client()
    from boto3.exceptions import Boto3Error
    from botocore import exceptions

    try:
        yield client
    except exceptions.ClientError as error:
        if error.response["Error"]["Code"] in ("404", "NoSuchKey"):
            raise FileNotFoundError(2, "No such object", url) from None
        is_passing = error.response["ResponseMetadata"].get("HTTPStatusCode", 0) >= 500
        raise (TransientError if is_passing else FullcountError)(f"{url}: {error}") from None
    except (exceptions.NoCredentialsError, exceptions.ParamValidationError) as error:
        raise FullcountError(f"{url}: {error}") from None
    except (exceptions.BotoCoreError, Boto3Error) as error:
        raise TransientError(f"{url}: {error}") from None
