"""A real MLflow server, a proxy that injects faults in front of it, and small models to release."""

import os
import runpy
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from fullcount.ledger.database import Ledger
from fullcount.project.release import Release
from fullcount.releases.line import Champion
from fullcount.releases.managed import Managed
from fullcount.releases.promotion import promote
from fullcount.releases.registry.mlflow_registry import MlflowRegistry
from fullcount.site import open_site
from fullcount.user_code.model_files import save_model
from support.processes import answers, eventually, free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "lost_reply"
Proxy = runpy.run_path(str(EXAMPLE / "proxy.py"))["Proxy"]
MOVE, CREATE = ("POST", "/registered-models/alias"), ("POST", "/model-versions/create")
LIST = ("GET", "/model-versions/search")


@contextmanager
def mlflow_server(folder):
    """Yield its port."""
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///server.db", "--artifacts-destination", "artifacts"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        eventually(lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/health"), 300)
        assert server.poll() is None, (folder / "server.log").read_text()
        yield port
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Faults:
    """Each fault waits for the next request of its kind, and happens once."""

    def __init__(self, server_port):
        self.proxy, self.waiting, self.requests = Proxy(0, server_port, self._treat), [], []
        self.url = f"http://127.0.0.1:{self.proxy.server_port}"
        threading.Thread(target=self.proxy.serve_forever, args=(0.05,), daemon=True).start()

    def on(self, kind, fault):
        self.waiting.append((kind, fault))

    def lose_reply(self, kind, and_go_down=False):
        def fault(request):
            self.proxy.forward(request)
            self.proxy.is_down = and_go_down

        self.on(kind, fault)

    def hold_back(self, kind):
        """Lose a request, and return a function that delivers it after all."""
        held = []
        self.on(kind, held.append)
        return lambda: self.proxy.forward(held.pop())

    def after(self, kind, action):
        def fault(request):
            reply = self.proxy.forward(request)
            action()
            return reply

        self.on(kind, fault)

    def count(self, kind):
        return sum(_is(kind, request) for request in self.requests)

    def _treat(self, proxy, request):
        self.requests.append(request)
        for entry in self.waiting:
            if _is(entry[0], request):
                self.waiting.remove(entry)
                return entry[1](request)
        return proxy.forward(request)


def _is(kind, request):
    return request.method == kind[0] and request.path.partition("?")[0].endswith(kind[1])


def packaged(site, number):
    """Put a model that always predicts `number` into the store."""
    from sklearn.dummy import DummyRegressor

    from fullcount.releases.registry.packages import fingerprint_of, zip_folder
    from fullcount.releases.registry.packaging import write_model_folder

    folder, sample = site.project.root / uuid.uuid4().hex / "model", pd.DataFrame({"x": [1.0]})
    folder.parent.mkdir()
    file, package, rows = (folder.with_suffix(suffix) for suffix in (".skops", ".zip", ".parquet"))
    save_model(site.project.root, model := DummyRegressor().fit(sample, [number]), file)
    write_model_folder(site.project.root, model, file, sample, "predict", folder)
    zip_folder(folder, package)
    sample.to_parquet(rows)
    return Champion(0, 0, *(site.store.put(path).name for path in (file, package, rows)), fingerprint_of(folder))


def release(model, files):
    promote(model, files, {"metric.error": "0.5"}, lambda line: None)


def release_until_killed(root, url, name, files, steps):
    """Promote, and die by SIGKILL after so many steps: changes to an effect in the ledger, and to the registry."""
    os.environ["MLFLOW_TRACKING_URI"] = url
    done = []

    def step(what):
        if what not in done:
            done.append(what)
        if len(done) > steps:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(method):
        def call(*arguments):
            reply = method(*arguments)
            step(method)
            return reply

        return call

    for method in ("_upload", "register", "set_alias"):
        setattr(MlflowRegistry, method, counted(getattr(MlflowRegistry, method)))
    with open_site(root) as site:
        model, writing = Managed(site.ledger, MlflowRegistry(site), name, Release()), Ledger.writing

        @contextmanager
        def watched(ledger):
            with writing(ledger) as connection:
                yield connection
            step([effect.state for effect in model.line().effects])

        Ledger.writing = watched
        release(model, files)
