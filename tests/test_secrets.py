"""The one policy for secrets."""

import json

import pytest
from support.servers import cli, serving
from support.streams import in_run

from agui_check import check
from agui_check.base.credentials import public_url
from agui_check.base.secrets import Secrets
from agui_check.rules.examples import FAILED, call, event, finished, request, result, started


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://ada:pw@host:1/a", "http://host:1/a"),
        ("http://ada:p/w?x@host/a", "http://host/a"),
        (" http:/ada:pw@host", " http:/host"),
        ("ada:pw@host/a", "host/a"),
        ("http://host:1?mail=a@b.test&token=x#y", "http://host:1?mail=***&token=***"),
        ("https://host/agents/@me", "https://host/agents/@me"),
    ],
)
def test_public_form_of_a_url(url, shown):
    assert public_url(url) == shown


@pytest.mark.parametrize(
    "echo", ["abcd\\/EFGH+i==", "abcd%2FEFGH%2Bi%3D%3D", "abcd~1EFGH+i==", "abcd/EF…", "k=abc"]
)
def test_escaped_and_clipped_echoes_are_scrubbed(echo):
    secrets = Secrets("http://host/?k=abc", [("Authorization", "Bearer abcd/EFGH+i==")])
    assert secrets.show(echo).rstrip("…") == "[redacted]"


@pytest.mark.parametrize(
    ("name", "value", "echo", "hidden"),
    [
        ("X-Mode", "tool", "tool", False),
        ("X-Heat", "0.75", "0.75", False),
        ("X-Model", "gpt-4o-mini", "gpt-4o-mini", False),
        ("X-Author", "assistant", "assistant", False),
        ("User-Agent", "browser/1234567890", "browser/1234567890", False),
        ("X-Anything", "correct-horse-battery", "correct-horse-battery", True),
        ("X-Anything", "hunter22", "hunter22", True),
        ("X-Anything", "s3cr3t-pw", "s3cr3t-pw", True),
        ("X-Access-Code", "Zx-Qm", "Zx-Qm", True),
        ("X-Api-Key", "test", "test", True),
        ("X-Api-Key", "test", "latest", False),
        ("Authorization", "Basic YWRhOm9wZW4gc2VzYW1l", "open sesame", True),
        ("Cookie", "theme=dark; sid=a1b2c3", "a1b2c3", True),
        ("Cookie", "theme=dark; sid=a1b2c3", "dark", False),
    ],
)
def test_a_header_is_secret_by_its_name_or_its_looks(name, value, echo, hidden):
    shown = Secrets("", [(name, value)]).show(f"it was {echo}.")
    assert shown == f"it was {'[redacted]' if hidden else echo}."


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ('{"forwardedProps":{"auth":{"accessToken":"tok-abc"}}}', "tok-abc"),
        ('{"API_KEY": "Sesame"}', "Sesame"),
        ('{"user":{"password":"pa\\"ss word"}}', 'pa"ss word'),
        ('{"value":"{\\"token\\":\\"ghp_0a1b2c\\"}"}', "ghp_0a1b2c"),
        ('{"credentials":{"github":"ghp_0a1b2c3d4e5f6g7h"}}', "ghp_0a1b2c3d4e5f6g7h"),
        ('{"headers":{"Authorization":"Bearer eyJ.abc"}}', "eyJ.abc"),
        ("> Authorization: Bearer sk-Abc.def\r\n", "sk-Abc.def"),
        ("> Cookie: theme=dark; sid=a1b2c3\r\n", "a1b2c3"),
        ("GET /agent?api_key=k-12345&a=b HTTP/1.1", "k-12345"),
        ("{'client_secret': 'shh-1234'}", "shh-1234"),
        ('{"op":"replace","path":"/apiKey","value":"sk-0a1b"}', "sk-0a1b"),
        ('{"message":"Bearer sk-proj-0a1b was refused"}', "sk-proj-0a1b"),
        ('{"message":"cannot reach postgres://app:sesame@db"}', "sesame"),
        ('{"authHeader":"Basic YWRhOnNlc2FtZQ=="}', "sesame"),
        ('{"SECRET_KEY_BASE":"0a1b2c"}', "0a1b2c"),
        ('{"db_pass":"hunter22"}', "hunter22"),
        ('{"openaiKey":"sk-12-secret-141-xyz"}', "sk-12-secret-141-xyz"),
        ('{"auth":{"a":{"b":1},"value":"hunter22x"}}', "hunter22x"),
        ('{"headers":[["x-api-key","hunter22x"]]}', "hunter22x"),
        ('{"required":["token","another_parameter"],"tokenizer":"cl100k_base"}', None),
        ('{"token":" conversation"}', None),
        ('{"token":"USDC.e","authorization":"pending","password":"    "}', None),
        ('{"key":"reports/2024/q1-summary.pdf","id":"Bearer authentication"}', None),
        ('{"key":"0b6f3c1e-9a4d-4c2b-8e57-1f0a2b3c4d5e"}', None),
        ('{"credentials":"same-origin","auth":"none","key":"row-1","maxTokens":40000000}', None),
        ('{"properties":{"token":{"type":"string","description":"A token, 32 letters"}}}', None),
        ('{"content":"My secret: there is none"}', None),
    ],
)
def test_a_value_under_a_credentials_name(text, secret):
    secrets = Secrets()
    blanked = secrets.blank(text.encode()).decode()
    assert (blanked == text, len(blanked)) == (secret is None, len(text))
    if secret:
        assert secrets.show(f"echo {secret}") == "echo [redacted]"
        assert "[redacted]" in Secrets().show(text)


@pytest.mark.parametrize("secret", ["RUN_FINISHED", "000000", "count"])
def test_blanking_leaves_keys_numbers_and_the_protocols_words(secret):
    rest = b',"type":"RUN_FINISHED","count":1000000}'
    blanked = Secrets().blank(b'{"password":"%s"' % secret.encode() + rest)
    assert blanked.endswith(rest)
    assert secret.encode() not in blanked.removesuffix(rest)


@pytest.mark.parametrize("password", [48151623, 481516234248151623])
def test_a_password_may_be_a_number(password):
    login = {"userPassword": password, "maxTokens": 4096}
    body = json.dumps({**login, "quoted": json.dumps(login), "echo": f"wrong: {password}"})
    blanked = Secrets().blank(body.encode()).decode()
    assert str(password) not in blanked + Secrets().show(body)
    kept = json.loads(blanked)
    assert (type(kept["userPassword"]), kept["maxTokens"], len(blanked)) == (int, 4096, len(body))


def answer_with(*steps):
    def answer(reply):
        reply.begin()
        reply.write(started(protocolVersion="1.0", **reply.ids), *steps, finished(**reply.ids))
        reply.end()

    return answer


@pytest.mark.parametrize("header", ["X-Mode: tool", "X-Api-Key: tool"])
def test_a_header_does_not_change_what_a_baseline_accepts(tmp_path, header):
    with serving(answer_with(*call()[:2])) as server:
        options = server.url, "--baseline", tmp_path / "b.json"
        cli(*options, "--update-baseline")
        assert cli(*options, "--header", header).returncode == 0


@pytest.mark.parametrize("header", ["X-Heat: 0.75", "X-Api-Key: 0.75", "X-Api-Key: tool"])
def test_a_header_does_not_corrupt_a_recording(tmp_path, header):
    steps = [
        event("STATE_SNAPSHOT", snapshot={"heat": 0.75, "tool": 1}),
        event("STATE_DELTA", delta=[{"op": "remove", "path": "/tool"}]),
        *call(),
        result() | {"role": "tool"},
    ]
    with serving(answer_with(*steps)) as server:
        cli(server.url, "--header", header, "--record", tmp_path / "a.har")
    (entry,) = json.loads((tmp_path / "a.har").read_text())["log"]["entries"]
    frames = entry["response"]["content"]["text"].split("\n\n")[1:-2]
    assert [json.loads(frame.removeprefix("data: ")) for frame in frames] == steps


def test_a_token_in_the_request_is_kept_out_of_a_report():
    sent = request(forwardedProps={"auth": {"accessToken": "tok-abc"}})
    report = check(in_run(end=FAILED | {"message": "tok-abc has expired"}), sent)
    assert report.run_errors == ["[redacted] has expired"]
