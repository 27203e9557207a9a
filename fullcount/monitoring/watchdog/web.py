"""The read-only web side of the watchdog."""

import ipaddress
import socket
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from fullcount.destinations.pages import pages_of, text_of
from fullcount.monitoring.alerts.set_up import LEDGER_ERRORS
from fullcount.monitoring.watchdog.metrics import metrics_of
from fullcount.monitoring.watchdog.page import status_page
from fullcount.monitoring.watchdog.verdict import Verdict
from fullcount.monitoring.watchdog.watched_site import open_watched_site

_NO_SCRIPTS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'", "Cache-Control": "no-store"}
# A report's template may have scripts of its own, which must not read the other pages.
_APART = {"Content-Security-Policy": "sandbox allow-scripts allow-popups", "Cache-Control": "no-store"}


def application(latest: Callable[[], Verdict], hosts: list[str]) -> Starlette:
    def page(request: Request) -> Response:
        verdict, asset = latest(), request.path_params.get("asset")
        if asset and asset not in verdict.project.assets:
            raise HTTPException(404, "There is no such asset.")
        return HTMLResponse(status_page(verdict, asset), headers=_NO_SCRIPTS)

    def report(request: Request) -> Response:
        project, name = latest().project, request.path_params["report"]
        try:
            with open_watched_site(project) as site:
                pages = [p for p in pages_of(site, [name] if name in project.settings.reports else []) if p.artifact]
                if not pages:
                    raise HTTPException(404, "No such report is published.")
                return HTMLResponse(text_of(site, pages[-1]), headers=_APART)
        except LEDGER_ERRORS:
            return PlainTextResponse("The report cannot be read. The status page says why.", 503)

    def health(_: Request) -> Response:
        found = latest().as_json()
        return JSONResponse(found, 200 if found["ok"] else 503)

    return Starlette(
        routes=[
            Route("/", page),
            Route("/assets/{asset}", page),
            Route("/reports/{report}", report),
            Route("/health", health),
            Route("/metrics", lambda _: Response(metrics_of(latest()), media_type=CONTENT_TYPE_LATEST)),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)],
    )


def serve_in_background(listener: socket.socket, latest: Callable[[], Verdict]) -> None:
    """On loopback, other host names are refused: a web site could point its own at this address, and read the page."""
    address, public = listener.getsockname()[0], latest().project.settings.watchdog.url
    own = ["localhost", address, f"[{address}]", urlsplit(public or "").hostname or "localhost"]
    app = application(latest, own if ipaddress.ip_address(address).is_loopback else ["*"])
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
