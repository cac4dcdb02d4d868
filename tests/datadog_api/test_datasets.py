import csv
import io

import pytest
from datadog_api_client.exceptions import ApiException
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from exports.models import Dataset
from tests.annotation.fixtures import RUBRIC, review
from tests.datadog_api.helpers import PREFIX, body, details, typed
from tests.exports.datasets.fixtures import expected_of, export, records_of, save


def with_id(dataset_id, **attributes):
    return {"data": {"type": "datasets", "id": dataset_id, "attributes": attributes}}


def url_of(dataset):
    return f"{PREFIX}/{dataset.project_id}/datasets/{dataset.id}"


def test_the_api_client_manages_datasets(datadog, owner, member, project, tmp_path):
    api = datadog(owner)
    project_id = api.create_llm_obs_project(body("projects", name="default-project")).data.id
    assert [each["id"] for each in typed(api.list_llm_obs_projects())] == [str(project.id)]
    with pytest.raises(ApiException, match="land in the project"):
        api.create_llm_obs_project(body("projects", name="Another"))
    named = body("datasets", name="Tyres", metadata={"team": "a"})
    ids = project_id, typed(api.create_llm_obs_dataset(project_id, named))["id"]
    assert api.create_llm_obs_dataset(project_id, named).data.id == ids[1]

    rows = [{"input": {"q": "Size?"}, "expected_output": "28"}, *[{"input": "Bell?"}] * 2]
    made = api.create_llm_obs_dataset_records(*ids, body("records", records=rows))
    size, bell, repeat = (each["records"][0]["id"] for each in typed(made))
    assert bell == repeat
    change = body("records", records=[{"id": size, "expected_output": "32"}])
    assert api.update_llm_obs_dataset_records(*ids, change).data[0].records[0].id == size
    api.delete_llm_obs_dataset_records(*ids, body("records", record_ids=[bell]))
    api.batch_update_llm_obs_dataset(*ids, with_id(ids[1], insert_records=[{"input": "Lube?"}]))
    (file := tmp_path / "rows.csv").write_text(f"id,input\n{size},Ignored\n,007\n")
    with file.open("rb") as stream:
        api.upload_llm_obs_dataset_records_file(*ids, file=stream, overwrite=False, tags=["a:1"])

    listed = typed(api.list_llm_obs_dataset_records(*ids))
    assert [(each["input"], each["expected_output"], each["tags"]) for each in listed] == [
        ({"q": "Size?"}, "32", []),
        ("Lube?", None, []),
        ("007", None, ["a:1"]),
    ]
    api.restore_llm_obs_dataset_version(*ids, with_id(ids[1], dataset_version=1))
    versions = typed(api.list_llm_obs_dataset_versions(*ids))
    assert [each["attributes"]["version_number"] for each in versions] == [6, 5, 4, 3, 2, 1, 0]
    copy = typed(api.clone_llm_obs_dataset(*ids, with_id(ids[1], name="Copy")))["id"]
    exported = csv.DictReader(io.StringIO(api.export_llm_obs_dataset(project_id, copy)))
    assert [(row["id"], row["expected_output"]) for row in exported] == [(size, "28"), (bell, "")]

    api.lock_llm_obs_dataset_draft_state(*ids)
    state = typed(datadog(member).get_llm_obs_dataset_draft_state(*ids))
    assert state["attributes"]["user"]["email"] == owner.email
    with pytest.raises(ApiException, match="Owner is editing"):
        datadog(member).lock_llm_obs_dataset_draft_state(*ids)
    api.unlock_llm_obs_dataset_draft_state(*ids)
    datadog(member).lock_llm_obs_dataset_draft_state(*ids)

    api.update_llm_obs_dataset(*ids, body("datasets", name="Wheels"))
    api.delete_llm_obs_datasets(project_id, body("datasets", dataset_ids=[copy]))
    assert [e["attributes"]["name"] for e in typed(api.list_llm_obs_datasets(project_id))] == [
        "Wheels"
    ]


def test_a_pull_keeps_to_one_version(keyed, owner, dataset):
    save(owner, dataset, {"id": "a", "input": "A"}, {"id": "b", "input": "B"})
    first = keyed(owner).get(f"{url_of(dataset)}/records", {"page[limit]": 1}).json()
    save(owner, dataset, {"id": "b", "input": "Later"}, {"id": "c", "input": "C"})

    rest = keyed(owner).get(f"{url_of(dataset)}/records", {"page[cursor]": first["meta"]["after"]})

    assert [each["input"] for each in first["data"] + rest.json()["data"]] == ["A", "B"]
    assert rest.json()["meta"] == {"after": ""}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"update_records": [{"id": "nowhere", "input": "?"}]}, "no record nowhere"),
        ({"insert_records": [{"id": "a b", "input": "?"}]}, "An id has"),
        ({"insert_records": [{"id": "a", "input": "?"}] * 2}, "sent twice"),
        ({"insert_records": [{"expected_output": "?"}]}, "insert_records[0].input"),
    ],
)
def test_a_fault_refuses_the_whole_batch(keyed, owner, dataset, record, change, fault):
    sent = with_id(dataset.id, delete_records=["one"], **change)

    assert fault in details(keyed(owner).post(f"{url_of(dataset)}/batch_update", sent))
    assert len(records_of(owner)) == 1


def test_large_changes_are_done_when_the_reply_comes(keyed, owner, dataset, with_a_worker):
    def upload(rows):
        file = SimpleUploadedFile("rows.csv", f"input,id\n{rows}".encode())
        url = f"/api/unstable/llm-obs/v1/datasets/{dataset.id}/records/upload?deduplicate=True"
        return Client.post(keyed(owner), url, {"file": file})

    for _ in range(2):
        assert upload('1,\n2,\n"""2""",\n2,\n2,mine\n').status_code == 200
    assert details(upload("3,\nbare,\n")).endswith("3: a cell is not JSON")
    assert "different row has the id twice" in details(upload("3,twice\n4,twice\n"))
    keyed(owner).post(f"{url_of(dataset)}/clone", with_id(dataset.id, name="Copy"))

    copied = records_of(owner, Dataset.objects.get(name="Copy"))
    assert [each["input"] for each in copied] == [1, 2, "2", 2]


def test_hidden_answers_are_refused_and_do_not_return_in_a_trace(
    keyed, owner, member, project, add_queue
):
    queue = add_queue(items=1, labels=RUBRIC)
    review(owner, queue.items.get(), correct=False, notes="zebra note")
    export(owner, queue, labels=["correct", "notes"])
    dataset = Dataset.objects.get()
    for path in ("records", "export"):
        assert "hides from you" in details(keyed(member).get(f"{url_of(dataset)}/{path}"))
    keyed(member).post(f"{url_of(dataset)}/clone", with_id(dataset.id, name="Copy"))
    assert expected_of(member, Dataset.objects.get(name="Copy")) == [{"correct": False}]

    [record] = keyed(owner).get(f"{url_of(dataset)}/records").json()["data"]
    started = body("experiments", name="a", project_id=project.id, dataset_id=dataset.id)
    experiment = keyed(owner).post(f"{PREFIX}/experiments", started).json()["data"]["id"]
    meta = {name: record[name] for name in ("input", "expected_output", "metadata")}
    span = {"trace_id": "t", "span_id": "1", "tags": [f"dataset_record_id:{record['id']}"]}
    events = f"{PREFIX}/experiments/{experiment}/events"
    keyed(owner).post(events, body("events", spans=[span | {"meta": meta}]))

    trace = member.api.get(f"/projects/{project.id}/traces/t")
    assert (trace.status_code, "zebra" in trace.text) == (200, False)
    assert "hides from you" in details(keyed(member).get(events))
    [pulled] = keyed(owner).get(events).json()["data"]
    expected = pulled["attributes"]["meta"]["expected_output"]
    assert expected == {"correct": False, "notes": ["zebra note"]}

    export(owner, queue, labels=["correct"])
    [open_to_all] = keyed(member).get(f"{url_of(dataset)}/records").json()["data"]
    assert open_to_all["expected_output"] == {"correct": False}
