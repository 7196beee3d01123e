import socket

import pytest

TOKEN = "correct-horse-battery"


@pytest.mark.parametrize("host", ["localhost:8440", "LOCALHOST", "127.0.0.1:9", "[::1]:8440"])
def test_loopback_names_are_answered(client, host):
    assert client.get("/api/library", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("path", ["/", "/api/library", "/static/js/main.js", "/openapi.json"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "localhost:80@other.example"},
        {"Host": ""},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(client, path, headers):
    response = client.get(path, headers=headers)
    assert response.status_code == 403
    assert next(iter(headers)) in response.json()["detail"]


def test_another_site_may_link_to_the_page_but_not_embed_a_sound(client):
    headers = {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/api/recordings/1/audio", headers=headers).status_code == 403
    assert "frame-ancestors 'none'" in client.get("/", headers=headers).headers["content-security-policy"]


def test_a_token_is_needed_for_all_but_the_pages_own_files(connect, library):
    client = connect(library, token=TOKEN, hosts=["Studio.example"])
    for path in ("/", "/?token=wrong", "/openapi.json", "/api/recordings/1/audio", f"/api/library?token={TOKEN}"):
        assert client.get(path).status_code == 401
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    for wrong in (b"Bearer wrong", b"Bearer", b"Bearer \xe9", f"Basic {TOKEN}"):
        assert client.get("/api/library", headers={"Authorization": wrong}).status_code == 401
    right = {"Authorization": f"Bearer {TOKEN}"}
    assert client.get("/api/library", headers=right | {"Host": "studio.example:8440"}).status_code == 200
    assert client.get("/api/library", headers=right | {"Host": "other.example"}).status_code == 403
    assert client.get("/api/library", headers={"Host": "localhost:99999"}).status_code == 401


def test_the_page_trades_the_token_for_a_cookie(connect, library):
    client = connect(library, token=TOKEN)
    page = client.get("/", params={"token": TOKEN})
    cookie = page.history[0].headers["set-cookie"]
    assert (page.status_code, page.url.query) == (200, b"")
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    assert client.get("/api/recordings/1/audio").status_code == 200


def test_a_large_body_is_not_read_as_json(client):
    assert client.put("/api/ratings", json={"listener": "x" * 100_000}).status_code == 413
    assert client.post("/api/examples", json={"name": "x" * 100_000}).status_code == 413


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", ""], "--host is empty"),
        (["--token", ""], "12 or more"),
        (["--token", "short"], "12 or more"),
        (["--model", "absent.json"], "absent.json"),
    ],
)
def test_the_command_refuses_before_it_listens(run, monkeypatch, arguments, cause):
    monkeypatch.delenv("EARMARK_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listens"))
    result = run("serve", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_port_in_use_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 2
    assert "--port" in result.stderr
