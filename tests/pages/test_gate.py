import asyncio

import pytest

from pages.serving.gate import COOKIE, Gate, token_of


def cookie_set(**headers):
    """The cookie with which a request for the first page is answered."""
    sent = []

    async def page(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})

    async def send(message):
        sent.append(message)

    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "scheme": "http", "method": "GET", "path": "/", "headers": pairs}
    asyncio.run(Gate(page)(scope, None, send))
    return dict(sent[0]["headers"]).get(b"set-cookie", b"").decode()


def test_a_browser_gets_one_secret_cookie_with_its_first_page():
    cookie, *attributes = cookie_set(accept="text/html").split("; ")
    assert token_of(cookie.removeprefix(f"{COOKIE}=")) and attributes == ["Path=/", "HttpOnly", "SameSite=Lax"]
    assert not cookie_set(accept="text/html").startswith(cookie)
    assert not cookie_set(accept="text/html", cookie=cookie) and not cookie_set(accept="*/*")


@pytest.mark.parametrize("value", ["", "short", "z" * 64])
def test_a_cookie_that_is_no_token_is_replaced(value):
    assert cookie_set(accept="text/html", cookie=f"{COOKIE}={value}")


def test_behind_an_encrypting_proxy_the_cookie_is_secure():
    assert cookie_set(accept="text/html", x_forwarded_proto="https").endswith("; Secure")
