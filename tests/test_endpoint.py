import asyncio
import json
import subprocess
import zlib

import pytest
from support.servers import COMMAND, cli, free_port, greet, serving
from support.streams import ROUTINE, sse

from agui_check import CheckError, acheck_endpoint, check_endpoint
from agui_check.rules.examples import FAILED, event, finished, started, text

TOKEN = "sk-live-0123456789abcdefghijklmnopqrstuvwxyz-0123456789abcdefghijklmnopqrstuvwxyz"


def rules_from(answer, **settings):
    with serving(answer) as server:
        report = check_endpoint(server.url, off=ROUTINE, **settings)
    return {found.rule: found.message for found in report.diagnostics}


def test_posts_what_a_current_client_sends():
    with serving(greet) as server:
        assert check_endpoint(server.url, headers={"X-Team": "tea"}).ok
    (reply,) = server.seen
    assert (reply.headers["accept"], reply.headers["x-team"]) == ("text/event-stream", "tea")
    sent = json.loads(reply.body)
    assert (sent["protocolVersion"], sent["messages"][0]["role"]) == ("1.0", "user")


def test_works_inside_a_running_loop():
    async def both(url):
        return check_endpoint(url).ok, (await acheck_endpoint(url)).ok

    with serving(greet) as server:
        assert asyncio.run(both(server.url)) == (True, True)


def test_the_request_is_evidence():
    def ignore_ids(reply):
        reply.begin()
        reply.write(started(protocolVersion="1.0"), finished())
        reply.end()

    assert set(rules_from(ignore_ids)) == {"AGUI012"}


def close_early(reply):
    reply.start_run()
    reply.end()


def keep_alive_forever(reply):
    reply.start_run()
    while not reply.server.done.wait(0.02):
        reply.write(": keepalive\n\n")


def drip_one_event(reply):
    reply.start_run()
    reply.write('data: {"type":"CUSTOM","name":"a.b","value":"')
    while not reply.server.done.wait(0.02):
        reply.write("x")


def flood(reply):
    reply.start_run()
    while not reply.server.done.is_set():
        reply.write(*[event("CUSTOM", name="a.b", value=1)] * 100)


@pytest.mark.parametrize(
    ("answer", "how"),
    [
        (close_early, "closed"),
        (lambda reply: reply.start_run(), "reset"),
        (keep_alive_forever, "timed out"),
        (drip_one_event, "timed out"),
        (flood, "timed out"),
    ],
)
def test_says_how_an_unfinished_stream_ended(answer, how):
    found = rules_from(answer, timeout=0.7)
    assert set(found) == {"AGUI003", "AGUI508"}
    assert how in found["AGUI508"]


def test_cut_after_run_error():
    def raise_again(reply):
        reply.start_run()
        reply.write(FAILED)

    assert set(rules_from(raise_again)) == {"AGUI517"}


def test_ndjson_is_read_but_reported():
    def ndjson(reply):
        reply.begin(content_type="application/x-ndjson")
        for sent in started(protocolVersion="1.0", **reply.ids), finished(**reply.ids):
            reply.write(json.dumps(sent) + "\n")
        reply.end()

    assert set(rules_from(ndjson)) == {"AGUI505"}


def test_content_type_picks_the_protobuf_parser():
    def binary(reply):
        reply.begin(content_type=reply.headers["accept"].split(",")[0])
        reply.write(b"\x00\x00\x00\x0cr\n\n\x02\x08\r\x1a\x04down")
        reply.end()

    with serving(binary) as server:
        assert check_endpoint(server.url, protobuf=True).run_errors == ["down"]
        assert not check_endpoint(server.url).ok


def test_a_server_that_never_answers_meets_the_deadline():
    with (
        serving(lambda reply: reply.server.done.wait()) as server,
        pytest.raises(CheckError, match="timeout"),
    ):
        check_endpoint(server.url, timeout=0.2)


def test_what_cannot_be_checked_is_one_line_and_exit_2():
    def refuse(reply):
        reply.begin(422, "application/json")
        reply.write('{"detail":\n"messages is required"}')
        reply.end()

    with serving(refuse) as server:
        cases = {
            server.url: 'HTTP 422: {"detail": "messages is required"}',
            server.url.replace("http", "https"): "TLS failure",
            f"http://127.0.0.1:{free_port()}/": "connection refused",
            "ftp://127.0.0.1/": "http://",
        }
        for url, cause in cases.items():
            done = cli(url)
            assert (done.returncode, done.out, done.err.count("\n")) == (2, "", 1)
            assert cause in done.err


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_secrets_stay_out_of_the_output_even_when_echoed(status, options):
    def echo(reply):
        said = f"{reply.headers['x-key']} {reply.headers['authorization']} {reply.path}"
        reply.begin(status)
        reply.write(started(), text("END", said), event("RUN_ERROR", message=said, extra=1))
        reply.end()

    with serving(echo) as server:
        url = server.url.replace("//", "//ada:hunter22@") + "?key=query-secret"
        done = cli(url, "--header", f"X-Key: {TOKEN}", *options)
    assert server.seen[0].headers["authorization"] == "Basic YWRhOmh1bnRlcjIy"
    assert "[redacted]" in done.out + done.err
    for secret in TOKEN[:10], "hunter22", "YWRhOmh1", "query-secret":
        assert secret not in done.out + done.err


@pytest.mark.parametrize(
    "header", [[TOKEN], ["Authorization:", "Bearer", TOKEN], [f"X-Key: {TOKEN}\nx"]]
)
def test_a_mistyped_header_is_not_repeated(header):
    done = cli(f"http://127.0.0.1:{free_port()}/", "--header", *header)
    assert done.returncode == 2
    assert TOKEN not in done.out + done.err


def test_redirects_are_followed_within_the_origin_only():
    def redirect_to(location):
        def answer(reply):
            if reply.path == "/moved":
                return greet(reply)
            reply.begin(307, Location=location)
            return reply.end()

        return answer

    with serving(redirect_to("/moved")) as server:
        assert check_endpoint(server.url, headers={"X-Key": TOKEN}).ok
        assert server.seen[1].headers["x-key"] == TOKEN
    with serving(greet) as other, serving(redirect_to(other.url)) as server:
        with pytest.raises(CheckError, match="another origin"):
            check_endpoint(server.url, headers={"X-Key": TOKEN})
        assert other.seen == []


def test_findings_print_while_the_stream_is_still_open():
    def stall(reply):
        reply.start_run()
        reply.write(text("END"))
        reply.server.done.wait()

    with serving(stall) as server:
        for target in server.url, "-":
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen([*COMMAND, target], **pipes) as process:
                process.stdin.write(sse(started(protocolVersion="1.0"), text("END")))
                process.stdin.flush()
                assert process.stdout.readline().startswith(b"error[AGUI102]")
                process.kill()


def test_a_cut_inside_the_first_event_is_not_a_cut_after_the_last():
    def cut(reply):
        reply.begin()
        reply.write('data: {"type":"RUN_ST')

    assert set(rules_from(cut)) == {"AGUI501", "AGUI508"}


def test_a_compressed_stream_that_stops_short_is_truncated():
    def compress(reply):
        reply.begin(**{"Content-Encoding": "gzip"})
        packer = zlib.compressobj(wbits=31)
        reply.write(packer.compress(sse(started(**reply.ids))) + packer.flush(zlib.Z_SYNC_FLUSH))
        reply.end()

    assert set(rules_from(compress)) == {"AGUI003", "AGUI508"}
