"""Ask a service which version it really serves. An alias says only what it should serve."""

import json
import time
import urllib.request
from collections.abc import Iterator
from functools import reduce
from typing import Any

from fullcount.errors import FullcountError
from fullcount.project.base import expand_variables
from fullcount.project.release import Endpoint
from fullcount.releases.findings import Finding, Found
from fullcount.releases.line import Line
from fullcount.releases.managed import Managed

_TIMEOUT_SECONDS, _MOST_BYTES, _MOST_VERSIONS = 10, 1 << 20, 5


def endpoint_findings(model: Managed, line: Line, version: int | None) -> Iterator[Finding]:
    """`version` is where the alias points."""
    since_move = time.time() - line.moves[-1].changed_at if line.moves else float("inf")
    for name, endpoint in model.policy.serving.items() if version else ():
        try:
            scores = expand_variables(endpoint.url).rstrip("/").endswith("/invocations")
            served = _recognised(model, line, version, endpoint) if scores else _stated(endpoint)
        except Exception as error:  # its text may hold the address, which may be a secret
            cause = error if isinstance(error, FullcountError) else getattr(error, "reason", type(error).__name__)
            message = f"Which version of {model.name} the service {name} serves is unknown: {cause}"
            yield Finding(Found.ENDPOINT_UNREACHABLE, model.asset, name, f"{message.rstrip('.')}.")
            continue
        if served != version and since_move >= endpoint.grace.total_seconds():
            what = f"serves version {served}" if served else "predicts like no recent version"
            message = f"The service {name} {what}, but {model.title} is version {version}. Restart or redeploy it."
            yield Finding(Found.ENDPOINT_DRIFT, model.asset, f"{name} {served}", message)


def _stated(endpoint: Endpoint) -> int:
    answer = _ask(endpoint)
    try:
        steps = endpoint.field.split(".") if isinstance(answer, dict | list) else ()
        value = reduce(lambda at, step: at[int(step) if isinstance(at, list) else step], steps, answer)
        return int(str(value).rpartition("/")[2].removeprefix("v"))
    except (LookupError, TypeError, ValueError):
        raise FullcountError(f"its answer has no version's number at `{endpoint.field}`") from None


def _recognised(model: Managed, line: Line, version: int | None, endpoint: Endpoint) -> int | None:
    """MLflow's own server does not say what it has loaded, so it is known by its predictions."""
    from fullcount.releases.agreement import are_equal

    newest_first = sorted(dict.fromkeys(reversed(line.served)), key=lambda known: known.version != version)
    if not (newest_first and newest_first[0].version == version and newest_first[0].sample):
        raise FullcountError(f"the store has no rows on which version {version} was tried")
    for champion in (known for known in newest_first[:_MOST_VERSIONS] if known.sample and known.key not in line.gone):
        rows, expected = model.registry.rehearse(champion.package, champion.sample)
        answer = _ask(endpoint, f'{{"dataframe_split": {rows}}}'.encode())["predictions"]
        if are_equal([list(row.values()) if isinstance(row, dict) else row for row in answer], expected):
            return champion.version
    return None


def _ask(endpoint: Endpoint, body: bytes | None = None) -> Any:
    url = expand_variables(endpoint.url)
    if not url.startswith(("http://", "https://")):
        raise FullcountError("its `url` must start with http:// or https://")
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"} if body else {})
    for name, value in endpoint.headers.items():
        request.add_unredirected_header(name, expand_variables(value))
    with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
        text = reply.read(_MOST_BYTES).decode()
    return json.loads(text) if text.lstrip().startswith(("{", "[", '"')) else text.strip()
