"""What every request passes on its way to Streamlit: it tells browsers apart, and keeps downloads to their own."""

import re
import secrets
from collections import OrderedDict

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import internals

COOKIE = "arraylab"

_TOKEN = re.compile(r"[0-9a-f]{64}")
_DOWNLOAD = re.compile(internals.DOWNLOAD_PATH)
_MOST_DOWNLOADS = 10_000  # addresses remembered; a browser fetches one as soon as it is sent


def new_token() -> str:
    return secrets.token_hex(32)


def token_of(cookie: str | None) -> str:
    """The token in a browser's cookie; empty if it has none."""
    return cookie if isinstance(cookie, str) and _TOKEN.fullmatch(cookie) else ""


def query() -> dict[str, list[str]]:
    """That of the address that this run of a page was asked for."""
    return {key: st.query_params.get_all(key) for key in st.query_params}


class Gate:
    """ASGI middleware that gives each browser a secret token, in a cookie that pages' scripts cannot read.

    Streamlit serves a download to anyone who knows its address. Here a browser gets only those that it was sent.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._downloads: OrderedDict[tuple[str, bytes], None] = OrderedDict()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] in ("http", "websocket"):
            request = HTTPConnection(scope)
            token = token_of(request.cookies.get(COOKIE))
            if scope["type"] == "websocket":
                send = self._noting_downloads(send, token)
            elif download := _DOWNLOAD.search(scope["path"].encode()):
                send = _with_header(send, "Cache-Control", "no-store")
                if (token, download[1]) not in self._downloads:
                    app = PlainTextResponse("This download is not for this browser, or is no longer kept.", 404)
            elif not token and scope["method"] == "GET" and "text/html" in request.headers.get("accept", ""):
                send = _with_header(send, "Set-Cookie", _new_cookie(request))
        await app(scope, receive, send)

    def _noting_downloads(self, send: Send, token: str) -> Send:
        async def noting(message: Message) -> None:
            for name in _DOWNLOAD.findall(message.get("bytes") or b""):
                self._downloads[token, name] = None
                self._downloads.move_to_end((token, name))
                if len(self._downloads) > _MOST_DOWNLOADS:
                    self._downloads.popitem(last=False)
            await send(message)

        return noting


def _new_cookie(request: HTTPConnection) -> str:
    """It lasts until the browser closes. Under `Strict`, a link from another site would arrive without it."""
    is_encrypted = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    return f"{COOKIE}={new_token()}; Path=/; HttpOnly; SameSite=Lax" + "; Secure" * is_encrypted


def _with_header(send: Send, name: str, value: str) -> Send:
    async def adding(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append(name, value)
        await send(message)

    return adding
