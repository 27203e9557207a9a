"""S3, PgBouncer and Redis over TLS, as they really behave."""

import os
import socket
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.cluster import program, running
from support.processes import eventually, free_port
from support.projects import COMMAND, DAY, ScratchProject, daily_feed, days, rows_csv

from fullcount.project.loader import load_project
from orchestration_assets.runtime.home import open_instance

pytestmark = pytest.mark.cluster


@pytest.fixture
def project(tmp_path, cluster):
    return ScratchProject(tmp_path, None)


@pytest.fixture
def cut(cluster, project):
    """Run the command behind a proxy that cuts the downloads whose address has some text."""
    cutting = []

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            store = HTTPConnection(cluster.environment["AWS_ENDPOINT_URL"].removeprefix("http://"))
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            store.request(self.command, self.path, sent, {k: v for k, v in self.headers.items() if k != "Expect"})
            reply = store.getresponse()
            body = reply.read()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if "checksum" not in name:  # as for an object that was uploaded without one
                    self.send_header(name, value)
            self.end_headers()
            is_cut = self.command == "GET" and cutting[0] in self.path
            self.wfile.write(body[: body.rfind(b"\n", 0, len(body) * 85 // 100) + 1] if is_cut else body)

        do_GET = do_HEAD = do_PUT = do_DELETE = forward

    def call(text, *arguments):
        cutting[:] = [text]
        environment = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.server_port}"}
        return subprocess.run([*COMMAND, *arguments], cwd=project.root, env=environment, capture_output=True).returncode

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield call
        proxy.shutdown()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_a_cut_download_fails_its_own_day_only_and_is_not_remembered(project, cluster, cut):
    bucket, keys = cluster.settings()["store"].split("/")[2], days(2)
    for day in keys:
        cluster.s3.put_object(Bucket=bucket, Key=f"in/{day}.csv", Body=rows_csv(1000, day))
    project.declare(feeds={"orders": daily_feed(files=f"s3://{bucket}/in/{{date}}.csv")})

    assert cut(f"{keys[0]}.csv", "run") == 1
    assert project.states("orders") == {keys[0]: "failed", keys[1]: "published"}

    project.build()
    assert project.served("orders") == dict.fromkeys(keys, 1000)


def test_a_cut_download_of_an_artifact_deletes_nothing(project, cluster, cut):
    project.declare(feeds={"orders": daily_feed()}, shared=cluster.settings())
    file = project.deliver(DAY, 1000)
    project.build()
    file.unlink()

    assert cut(".parquet", "verify") == 1

    assert project.call("verify").status == 0
    assert project.served("orders") == {DAY: 1000}


def test_the_ledger_works_behind_pgbouncer_in_transaction_mode(project, cluster):
    port, shared = free_port(), cluster.settings()
    settings = f"""
[databases]
* = host=127.0.0.1 port={cluster.postgres.port} user=fullcount
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_reset_query = DISCARD ALL
server_reset_query_always = 1
"""
    user = ["-u", "nobody"] if os.geteuid() == 0 else []
    with running([program("pgbouncer"), *user, project.write("pgbouncer.ini", settings)]):
        eventually(lambda: is_listening(port), 20)
        pooled = shared["ledger"].replace(f":{cluster.postgres.port}/", f":{port}/")
        project.declare(feeds={"orders": daily_feed()}, shared=shared | {"ledger": pooled})
        project.deliver(DAY, 3)

        assert project.call("run").status == 0
        assert project.served("orders") == {DAY: 3}


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_plain_rediss_broker_works_and_checks_the_certificate(project, cluster, is_trusted):
    port, key, certificate = free_port(), project.root / "key.pem", project.root / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    project.declare(feeds={"orders": daily_feed()}, shared=cluster.settings(broker=f"rediss://127.0.0.1:{port}/0"))
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    ping = (
        "from orchestration_assets.runtime.celery_app import app; app.backend.client.ping(); app.connection().connect()"
    )

    with running([program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--save", "", *tls]):
        eventually(lambda: is_listening(port), 20)
        open_instance(load_project(project.root)).dispose()
        environment = os.environ | ({"SSL_CERT_FILE": str(certificate)} if is_trusted else {})
        done = subprocess.run([sys.executable, "-P", "-c", ping], env=environment, capture_output=True, text=True)

    assert (done.returncode == 0, "CERTIFICATE_VERIFY_FAILED" in done.stderr) == (is_trusted, not is_trusted)
