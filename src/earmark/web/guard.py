"""Access control. Any site can make a browser send requests here, so the Host, Origin and token are checked."""

import hashlib
import hmac
import ipaddress
import math
import re
from collections.abc import Collection
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.web.responses import ErrorBody, Json

STATIC = Path(__file__).parent / "static"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::(\d+))?")
_MOST_JSON_BYTES = 1 << 16
# Uploads have limits of their own, and a table may list thousands of results.
_MOST_POSTED_BYTES = dict.fromkeys(["/api/search", "/api/similar", "/api/clips"], math.inf) | {"/api/tables": 1 << 21}
_COOKIE_SECONDS = 30 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach that name or address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Middleware against DNS rebinding and cross-site requests. It also asks for the token, if there is one."""

    def __init__(self, app: ASGIApp, *, token: str | None, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, {host.lower() for host in hosts}
        self._secret = token and _digest(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = HTTPConnection(scope)
        answer = self._foreign(request) or self._locked(request) or self._app
        most = _MOST_POSTED_BYTES.get(scope["path"], _MOST_JSON_BYTES)
        return await answer(scope, _size_limited(receive, most), send_with_headers)

    def _foreign(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "").lower()
        name = (parts[1] or parts[2]) if (parts := _HOST.fullmatch(host)) else ""
        reached = (request.scope.get("server") or [None])[0]
        if not (is_loopback(name) or name in self._hosts or (self._secret and name == reached)):
            return Json(ErrorBody(f"The Host {host!r} is not this server. If it should be, use --allow-host."), 403)
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return Json(ErrorBody(f"The Origin {origin!r} is another site, and may not use this server."), 403)
        # An <audio> or <img> of another site sends no Origin. A link from there may open the page, and nothing else.
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/":
            return Json(ErrorBody("Another site may not use this server."), 403)
        return None

    def _locked(self, request: HTTPConnection) -> Response | None:
        path = request.scope["path"]
        if not self._secret or path.startswith("/static/"):
            return None
        host = _HOST.fullmatch(request.headers.get("host", "").lower())  # `request.url` may raise for an invalid port
        cookie = f"earmark-{(host and host[3]) or ''}"  # browsers share cookies among the ports of a host
        if path == "/" and self._matches(_digest(request.query_params.get("token", ""))):
            welcome = RedirectResponse("./", 303)
            secure = request.url.scheme == "https"
            welcome.set_cookie(cookie, self._secret, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
            return welcome
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if self._matches(_digest(bearer) if scheme.lower() == "bearer" else request.cookies.get(cookie, "")):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if path == "/":
            page = (STATIC / "locked.html").read_text(encoding="utf-8")
            if reason := "wrong" if "token" in request.query_params else "expired" * (cookie in request.cookies):
                page = page.replace(f'id="{reason}" hidden', f'id="{reason}"')
            return HTMLResponse(page, 401, challenge)
        cause = "This server needs its token. Load the page again, or send `Authorization: Bearer TOKEN`."
        return Json(ErrorBody(cause), 401, challenge)

    def _matches(self, digest: str) -> bool:
        return hmac.compare_digest(digest.encode(), (self._secret or "").encode())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _size_limited(receive: Receive, most: float) -> Receive:
    """Wrap `receive` so that it refuses a body of over `most` bytes."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise HTTPException(413, f"The body of this request may have at most {most:,} bytes.")
        return message

    return counted
