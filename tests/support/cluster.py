"""Real PostgreSQL, Redis and an S3 server on loopback, for as long as the tests need them."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3
import psycopg2
import redis

from support.processes import answers, eventually, free_port


def program(name):
    """Debian keeps PostgreSQL's programs off the path."""
    found = shutil.which(name, path=f"{os.defpath}:{os.environ['PATH']}:/usr/sbin") or max(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None
    )
    assert found, (
        f"{name} is not installed. On Debian: apt-get install postgresql pgbouncer redis-server mariadb-server"
    )
    return str(found)


class Postgres:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--username=fullcount", "--encoding=UTF8", "--no-sync")

    def control(self, action, mode="fast"):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", action, "--wait", f"--mode={mode}", f"--log={self._folder}/log", "-o", options)

    def url(self, database="postgres"):
        return f"postgresql://fullcount:secret-word@127.0.0.1:{self.port}/{database}"

    def _run(self, name, *arguments):
        command = [program(name), *arguments, "-D", f"{self._folder}/data"]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@dataclass
class Cluster:
    postgres: Postgres
    broker: str
    environment: dict

    @property
    def s3(self):
        return boto3.client("s3")

    def settings(self, **more):
        """Return a `shared` section with a new database and a new bucket."""
        name = f"p{uuid.uuid4().hex[:12]}"
        connection = psycopg2.connect(self.postgres.url())
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        connection.close()
        self.s3.create_bucket(Bucket=name)
        redis.Redis.from_url(self.broker).flushall()
        return {"ledger": self.postgres.url(name), "store": f"s3://{name}/store", **more}


@contextmanager
def running(command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def start_cluster():
    redis_port, s3_port = free_port(), free_port()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        running([program("redis-server"), "--bind", "127.0.0.1", "--port", redis_port, "--save", ""]),
        running([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", s3_port]),
    ):
        postgres = Postgres(folder)
        postgres.control("start")
        try:
            eventually(lambda: answers(f"{environment['AWS_ENDPOINT_URL']}/moto-api/"))
            yield Cluster(postgres, f"redis://127.0.0.1:{redis_port}/0", environment)
        finally:
            postgres.control("stop", "immediate")


@contextmanager
def serving(project, part):
    with (project.root / f"{part}.log").open("a") as log:
        process = project.spawn("serve", part, stdout=log, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
