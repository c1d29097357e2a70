"""The routes, and who may use them."""

from __future__ import annotations

import contextlib
import errno
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable

import uvicorn
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gaussderiv import limits
from gaussderiv.cli.serving.forms import EXAMPLES, FORMATS, VIEWS, Form, Reply
from gaussderiv.cli.serving.workers import Stopped, Workers
from gaussderiv.errors import InputError
from gaussderiv.templating import BUNDLED, math_font_file, render

_PARTS = ("reading", "answer")  # of the page
_COPIES = ("result", "latex", *limits.TARGETS)
_LONGEST_REQUEST = 2**21  # bytes, which is Chromium's longest address
_HEADERS = [
    # MathML has style attributes.
    ("content-security-policy", "default-src 'self'; style-src 'self' 'unsafe-inline'; "
     "img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
]  # fmt: skip


async def _reply(request: Request, part: str, form: Form) -> Reply:
    workers: Workers = request.state.workers
    try:
        if len(form.text + form.let + form.wrt) > limits.PAGE_INPUT:
            raise Stopped(f"the input is over the page's limit of {limits.PAGE_INPUT:,} characters")
        return await workers.ask(part, form, request.is_disconnected)
    except Stopped as stopped:
        fault = render("page/fault.html.j2", message=str(stopped), field="")
        return Reply(fault if part in _PARTS else str(stopped), is_failure=True)


async def _page(request: Request) -> Response:
    """The script asks for the answer. Without it, the form's button does, by `whole`."""
    form, parts = Form.of(request.query_params), dict.fromkeys(_PARTS, Markup())
    for part in _PARTS if "whole" in request.query_params else ():
        reply = await _reply(request, part, form)
        parts[part] = Markup(reply.body)
        if reply.is_failure:
            break
    return HTMLResponse(
        render(
            "page/page.html.j2",
            form=form,
            views=VIEWS,
            formats=FORMATS,
            examples=EXAMPLES,
            parts=parts,
        )
    )


async def _part(request: Request) -> Response:
    part = request.url.path[1:]
    reply = await _reply(request, part, Form.of(request.query_params))
    kind = HTMLResponse if part in _PARTS else PlainTextResponse
    return kind(reply.body, 422 if reply.is_failure else 200)


def _is_ours(headers: Headers, port: int) -> bool:
    """Another site may link to the page, and do nothing else."""
    hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return (
        headers.get("host") in hosts
        and headers.get("origin") in (None, *[f"http://{host}" for host in hosts])
        and not (is_foreign and headers.get("sec-fetch-dest") != "document")
    )


def application(port: int, on_start: Callable[[], object]) -> ASGIApp:
    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Workers]]:
        with contextlib.closing(Workers(limits.PAGE_SECONDS)) as workers:
            on_start()
            yield {"workers": workers}

    names = ("note.css", "marked.css", "page/page.css", "page/page.js")
    files = {f"/{name}": BUNDLED / name for name in names} | {"/math.ttf": math_font_file()}

    def file(request: Request) -> Response:
        path = files[request.url.path]  # the system's table of types may lack these
        kinds = {".css": "text/css", ".js": "text/javascript", ".ttf": "font/ttf"}
        return FileResponse(path, media_type=kinds[path.suffix])

    routes = [Route("/", _page), *[Route(f"/{part}", _part) for part in (*_PARTS, *_COPIES)]]
    inner = Starlette(routes=[*routes, *[Route(path, file) for path in files]], lifespan=lifespan)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = scope["type"] != "lifespan" and not _is_ours(Headers(scope=scope), port)
        refusal = PlainTextResponse(f"open http://127.0.0.1:{port}/ itself", 403)
        await (refusal if is_refused else inner)(scope, receive, send)

    return guarded


def serve(port: int, opens_browser: bool, say: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise InputError(f"port {port} {cause}; pass another, or --port 0 for any") from None
    port = listener.getsockname()[1]

    def announce() -> None:
        say(f"serving http://127.0.0.1:{port}/ until Ctrl+C")
        if opens_browser:
            threading.Thread(
                target=webbrowser.open, args=(f"http://127.0.0.1:{port}/",), daemon=True
            ).start()

    config = uvicorn.Config(
        application(port, announce), http="h11", ws="none", log_level="warning", headers=_HEADERS,
        h11_max_incomplete_event_size=_LONGEST_REQUEST, timeout_graceful_shutdown=1,
        proxy_headers=False,
    )  # fmt: skip
    with listener, contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
