"""Traces in, a queue, a review in the browser, a CSV out: every part real."""

import csv

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from playwright.sync_api import expect

QUESTION, ANSWER = "返品できますか?", "Yes, within **30 days**."


def send_trace(url, key):
    exporter = OTLPSpanExporter(
        f"{url}/v1/traces", headers={"Authorization": f"Bearer {key}"}, timeout=60
    )
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("tests")
    agent = {"openinference.span.kind": "AGENT", "input.value": QUESTION, "output.value": ANSWER}
    tool = {"openinference.span.kind": "TOOL", "input.value": "returns", "output.value": "30 days"}
    with tracer.start_as_current_span("support", attributes=agent) as root:
        tracer.start_span("read_policy", attributes=tool).end()
    provider.shutdown()
    return f"{root.get_span_context().trace_id:032x}"


@pytest.mark.server
@pytest.mark.browser
def test_a_trace_from_the_sdk_is_flagged_reviewed_by_keyboard_and_exported(server, new_page):
    account = server.bootstrap(name="Test Owner")
    trace_id = send_trace(server.url, account["ingest_key"])
    page = new_page(server.url)
    keys = page.keyboard

    page.goto(f"/projects/{account['project_id']}/traces")
    page.fill('[name="login"]', account["email"])
    page.fill('[name="password"]', account["password"])
    keys.press("Enter")
    page.locator('[name="selected"]').check()
    page.get_by_role("button", name="Flag for annotation").click()
    page.get_by_label("Name of the new queue").fill("Returns")
    keys.press("Enter")

    page.get_by_role("button", name="Start reviewing").press("Enter")
    expect(page.locator("[data-status]")).to_have_text("Not answered yet")
    expect(page.get_by_role("main")).to_contain_text("read_policy")
    keys.type('2n=It is 14 days, "not" 30')
    keys.press("Escape")
    keys.press("Enter")

    page.get_by_role("link", name="Open the queue").click()
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file)) == [
            {
                "Content ID": trace_id,
                "Type": "trace",
                "Input": QUESTION,
                "Output": ANSWER,
                "Test_Owner_pass": "false",
                "Test_Owner_note": '\'=It is 14 days, "not" 30',
            }
        ]
