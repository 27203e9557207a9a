"""A real database of each family, with one way to declare a feed on it."""

import getpass
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from fullcount.outside.databases import engine_for, url_of
from support.cluster import program
from support.processes import eventually, free_port

PASSWORD = "secret-word"


@dataclass
class Database:
    family: str
    url: str
    server: object = None

    @contextmanager
    def connected(self, **options):
        with engine_for(url_of(self.url, Path())).execution_options(**options).begin() as connection:
            yield connection

    def run(self, statement, rows=None):
        with self.connected() as connection:
            result = connection.execute(text(statement), rows)
            return [tuple(row) for row in result] if result.returns_rows else None

    def another(self):
        name = f"d{uuid.uuid4().hex[:12]}"
        with self.connected(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text(f"CREATE DATABASE {name}"))
        return Database(self.family, f"{self.url.rpartition('/')[0]}/{name}", self.server)


class MariaDb:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        self._options = [
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--tmpdir={folder}",
            f"--user={getpass.getuser()}",
        ]
        self._options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        subprocess.run([program("mariadb-install-db"), *self._options], check=True, capture_output=True)
        Path(folder, "users.sql").write_text(f"GRANT ALL ON *.* TO fullcount@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n")
        self.database = Database("mariadb", f"mariadb://fullcount:{PASSWORD}@127.0.0.1:{self.port}/mysql", self)

    def control(self, action):
        if action == "stop":
            self._process.terminate()
            self._process.wait()
            return
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self._folder}/socket"]
        more = [f"--init-file={self._folder}/users.sql", "--skip-name-resolve", "--character-set-server=utf8mb4"]
        command = [program("mariadbd"), *self._options, *listening, *more]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(self._answers)

    def _answers(self):
        try:
            return self.database.run("SELECT 1")
        except OperationalError:
            return False


@contextmanager
def start_mariadb():
    with tempfile.TemporaryDirectory() as folder:
        server = MariaDb(folder)
        server.control("start")
        try:
            yield server.database
        finally:
            server.control("stop")
