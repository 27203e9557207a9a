"""Reach SFTP, Google Cloud Storage or Azure through fsspec."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fullcount.errors import FullcountError, TransientError, UsageError
from fullcount.project.base import expand_variables

_EXTRAS = {"sftp": "sftp", "ssh": "sftp", "gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure"}
_SECONDS = 60
_connected: dict[str, Any] = {}  # a handshake takes longer than a small file


def is_remote(url: str) -> bool:
    return url.partition("://")[0] in _EXTRAS and "://" in url


def split_password(setting: str) -> tuple[str, str | None]:
    """Expand a URL's variables, and return it without its password. One from a variable needs no escaping."""
    for text in (setting, expand_variables(setting)):
        if login := re.fullmatch(r"(\w+://[^:/@]*):([^/]*)(@.*)", text):
            password = expand_variables(login[2]) if text == setting and "${" in login[2] else unquote(login[2])
            return expand_variables(login[1] + login[3]), password
    return expand_variables(setting), None


class Remote:
    """One server or bucket. Its files go by URLs that have no password."""

    def __init__(self, setting: str, options: Mapping[str, Any], state: Path) -> None:
        url, password = split_password(setting)
        self._extra, self._state = _EXTRAS[url.partition("://")[0]], state
        self.start = "/".join(url.split("/")[:3])
        self.is_sftp = self._extra == "sftp"
        self._options = {name: expand_variables(v) if isinstance(v, str) else v for name, v in options.items()}
        self._options |= {"password": password} if password else {}

    def path_of(self, url: str) -> str:
        """fsspec's own parsing would take a # or a ? in a name for the end of the path."""
        bucket = "" if self.is_sftp else self.start.partition("://")[2].partition("@")[0]
        return bucket + (url.removeprefix(self.start) or "/")

    def files_in(self, folder: str, depth: int | None) -> dict[str, dict[str, Any]]:
        """Return fsspec's entry for each file, by URL. In a bucket, a folder is there only while it has files."""
        top = self.path_of(folder).rstrip("/")
        try:
            with self.reaching() as files:
                if not self.is_sftp and not files.exists(top) and files.exists(top.partition("/")[0]):
                    return {}
                walked = files.walk(top or "/", depth, on_error="raise", detail=True)
                entries = [entry for _, _, found in walked for entry in found.values()]
                entries = [files.info(e["name"]) if e["type"] == "link" else e for e in entries]
        except FileNotFoundError:
            raise FullcountError(f"{folder} does not exist.") from None
        return {folder + entry["name"].removeprefix(top): entry for entry in entries if entry["type"] == "file"}

    @contextmanager
    def reaching(self) -> Iterator[Any]:
        """Yield the file system. A missing file raises FileNotFoundError, and all else FullcountError."""
        known_as = repr((self.start, self._options, self._state))
        try:
            files = _connected.get(known_as)
            if files is None or (self.is_sftp and not files.client.get_transport().is_active()):
                files = _connected[known_as] = self._connect()
            yield files
        except (FullcountError, FileNotFoundError):
            raise
        except ImportError:
            raise UsageError(f'{self.start} needs an extra. Install it: pip install ".[{self._extra}]"') from None
        except Exception as error:  # each service's library has errors of its own
            _connected.pop(known_as, None)
            name, message = type(error).__name__, " ".join(str(error).split()).rstrip(".:")
            is_refusal = isinstance(error, PermissionError | ValueError | TypeError) or "Authentication" in name
            raise (FullcountError if is_refusal else TransientError)(f"{self.start}: {message or name}.") from None

    def _connect(self) -> Any:
        import fsspec

        options = {"skip_instance_cache": True}
        if not self.is_sftp:
            return fsspec.url_to_fs(f"{self.start}/", use_listings_cache=False, **options | self._options)[0]
        from fullcount.outside.host_keys import KnownHosts

        own = {"host_key_policy": KnownHosts(self._state / "known_hosts"), "timeout": _SECONDS}
        files = fsspec.url_to_fs(f"{self.start}/", **options | own | self._options)[0]
        files.ftp.get_channel().settimeout(_SECONDS)
        return files
