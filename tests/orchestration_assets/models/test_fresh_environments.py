"""Each library's model, released to a real server, predicts the same with nothing but its own requirements."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.churn import DAYS, RANKS, events
from support.libraries import FEATURES, LIBRARIES

from fullcount.releases.registry.quiet import mlflow

pytestmark = pytest.mark.cluster
UV = Path(sys.executable).with_name("uv")
SCORE = """
def score(events, churn):
    rows, model = events, churn
    return events[["id"]].assign(p=np.asarray({chances}))
"""
CONSUMER = """
import importlib.util, json, sys, mlflow, pandas
assert not importlib.util.find_spec("fullcount")
model = mlflow.pyfunc.load_model("models:/" + sys.argv[1] + "@champion")
print(json.dumps(pandas.DataFrame(model.predict(pandas.read_csv(sys.stdin))).iloc[:, -1].tolist()))
"""


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_version_predicts_the_same_in_an_environment_of_its_own(
    churn, project, build, server_port, library, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url := f"http://127.0.0.1:{server_port}")
    (code, _, _, method), elsewhere = LIBRARIES[library], tmp_path_factory.mktemp("consumer")
    project.write("churn.py", code + SCORE.format(chances=code.rpartition("astype(int), ")[2].rstrip("\n}")[:-1]))
    name = f"churn_{list(LIBRARIES).index(library)}"
    scores = {"python": "churn.py:score", "inputs": ["events", {"asset": f"{name}@champion", "as": "churn"}]}
    churn.declare(
        {"datasets": {"scores": scores}}, name, features=FEATURES, release={"gates": RANKS, "predict": method}
    )
    assert build()["scores"] == {"built": 4}, churn.troubles()

    source = mlflow.MlflowClient(url, url).get_model_version_download_uri(name, "1")
    needs = mlflow.artifacts.download_artifacts(f"{source}/requirements.txt", dst_path=elsewhere, tracking_uri=url)
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, elsewhere / "env"], check=True)
    python = elsewhere / "env/bin/python"
    subprocess.run([UV, "pip", "install", "--quiet", "--python", python, "-r", needs], check=True)
    rows = pd.read_csv(io.StringIO(events(DAYS[3])))
    served = subprocess.run(
        [python, "-I", "-c", CONSUMER, name],
        input=rows[FEATURES].to_csv(index=False),
        cwd=elsewhere,
        env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"},
        capture_output=True,
        text=True,
    )

    assert served.returncode == 0, served.stderr[-3000:]
    scored = dict(project.query(f"SELECT id, p FROM scores WHERE _partition = '{DAYS[3]}'"))
    assert json.loads(served.stdout.splitlines()[-1]) == pytest.approx([scored[each] for each in rows.id], abs=1e-6)
