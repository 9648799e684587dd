"""Proxies from the environment. The backend's name is only ever said to a proxy on loopback."""

import os

import httpx2
import pytest
from support.servers import cli, free_port, greet, proxying, serving

from agui_check.net.route import Route
from agui_check.rules.examples import request

BACKEND = "http://backend.test/agent"
COMMANDS = [[BACKEND], ["probe", BACKEND, "--only", "plain"]]


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_every_command_goes_through_the_proxy(monkeypatch):
    with serving(greet) as gateway:
        monkeypatch.setenv("HTTP_PROXY", gateway.url)
        assert [cli(*command).returncode for command in COMMANDS] == [0, 0]
        with proxying(BACKEND) as proxy:
            httpx2.post(proxy.url, json=request(), trust_env=False)
    assert (proxy.status, [seen.path for seen in gateway.seen]) == (0, [BACKEND] * 3)


@pytest.mark.parametrize(("name", "scheme"), [("HTTP_PROXY", "http"), ("all_proxy", "socks5")])
def test_a_dead_proxy_is_named_without_its_password(monkeypatch, name, scheme):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv(name, f"{scheme}://ada:sesame@{address}")
    with proxying(BACKEND) as proxy:
        httpx2.post(proxy.url, json=request(), trust_env=False)
    for said in proxy.err, *(cli(*command).err for command in COMMANDS):
        assert f"cannot connect to the proxy {name}={scheme}://{address}" in said
        assert "sesame" not in said


@pytest.mark.parametrize("scheme", ["http", "socks5", "ftp"])
def test_a_proxy_that_does_not_work_is_named(scheme):
    def refuse(reply):
        reply.begin(502)
        reply.end()

    with serving(refuse) as gateway:
        address = gateway.url.replace("http", scheme)
        done = cli(BACKEND, "--timeout", 0.5, env={"ALL_PROXY": address})
    assert (done.returncode, "ALL_PROXY=" in done.err) == (2, True)


@pytest.mark.parametrize("url", ["http://127.0.0.1:1/", "http://app.localhost/", BACKEND])
def test_loopback_and_no_proxy_are_direct(monkeypatch, url):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "example.test, .backend.test")
    assert Route(httpx2.URL(url)).remark() == ""
