"""The reference backend passes the probe through each API."""

import pytest
from app import create_app
from test_probe import EVERYTHING

from agui_check import probe
from agui_check.scripted_model.server import serve_model


# test_probe.py has Chat Completions.
@pytest.mark.parametrize("api", ["responses", "anthropic", "gemini", "bedrock"])
def test_the_reference_backend_passes_through(api, monkeypatch):
    monkeypatch.setenv("MODEL_API", api)
    with serve_model() as model:
        report = probe(create_app(model_url=model.url), model=model, **EVERYTHING)
        assert {api in call.prompt.api.lower() for call in model.calls} == {True}
    assert report.diagnostics == []
    others = {s.name: s.status for s in report.scenarios if s.status != "passed"}
    assert others == ({} if api == "responses" else {"model-interleaved-calls": "not-exercised"})
