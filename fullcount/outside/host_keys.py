"""Trust an SFTP server's key when it is first seen, and refuse any other from then on."""

from pathlib import Path

from paramiko import HostKeys, MissingHostKeyPolicy, PKey, SSHClient

from fullcount.errors import FullcountError


class KnownHosts(MissingHostKeyPolicy):
    """fsspec loads no known keys, so each connection comes here, before a password is sent."""

    def __init__(self, own: Path) -> None:
        self._own = own

    def missing_host_key(self, client: SSHClient, hostname: str, key: PKey) -> None:
        for file in (Path.home() / ".ssh/known_hosts", self._own):
            known = HostKeys(str(file)).lookup(hostname) if file.is_file() else None
            if known and known.get(key.get_name()) == key:
                return
            # ssh may have kept a key of another type than the one that is used here.
            if known and (file == self._own or key.get_name() in known):
                raise FullcountError(
                    f"{hostname} shows another key than before, {key.fingerprint}, so it may be another server. "
                    f"If its owners confirm that key, remove the old line from {file}."
                )
        self._own.parent.mkdir(exist_ok=True)
        with self._own.open("a") as lines:
            lines.write(f"{hostname} {key.get_name()} {key.get_base64()}\n")
