import pytest
from datadog_api_client.exceptions import ApiException, ForbiddenException, NotFoundException

from annotation.models import Queue
from tests.annotation.fixtures import items_of, read, review
from tests.datadog_api.helpers import (
    LABELS,
    PREFIX,
    annotate,
    annotated,
    body,
    details,
    put_labels,
    typed,
    values_of,
)

# Labels of Datadog's types and of others, with settings that it has no words for.
MIXED = [
    {"name": "pass", "type": "boolean", "is_assessment": True},
    {
        "name": "first error",
        "type": "steps",
        "options": ["plan", "tool"],
        "show_if": {"label": "pass", "values": [False]},
    },
    {
        "name": "tone",
        "type": "categorical",
        "group": "Style",
        "options": [{"name": "polite", "description": "Says please."}, "curt"],
    },
    {"name": "claims", "type": "assertions"},
]


def test_a_queue_is_made_listed_changed_and_deleted(datadog, owner, member, admin, project, queue):
    api = datadog(member)
    sent = body(
        "queues",
        name="Weekly review",
        project_id=str(project.id),
        annotation_schema={"label_schemas": LABELS},
        reviewer_emails=[admin.email],
        restrict_to_reviewers=True,
    )

    made = typed(api.create_llm_obs_annotation_queue(sent))

    fields, queue_id = made["attributes"], made["id"]
    assert (fields["owned_by"], fields["can_manage_access"]) == (str(member.user.id), True)
    assert fields["reviewer_emails"] == [admin.email]
    for asked, label in zip(LABELS, fields["annotation_schema"]["label_schemas"], strict=True):
        assert asked.items() <= label.items()
    native = owner.api.get(f"/queues/{queue_id}").json()
    assert (native["others_answers"], native["restrict_to_reviewers"]) == ("visible", True)

    listed = typed(api.list_llm_obs_annotation_queues(project_id=str(project.id)))
    assert [each["id"] for each in listed] == [queue_id, str(queue.id)]
    assert listed[0] == made
    assert "reviewer_emails" not in listed[1]["attributes"]
    assert typed(api.list_llm_obs_annotation_queues(queue_ids=[queue_id, queue_id])) == [made]
    assert typed(api.list_llm_obs_annotation_queues(project_id=queue_id)) == []

    change = body("queues", name="Renamed", restrict_to_reviewers=False)
    with pytest.raises(ForbiddenException, match="Only the queue's owner"):
        datadog(admin).update_llm_obs_annotation_queue(queue_id, change)
    assert Queue.objects.get(id=queue_id).name == "Weekly review"
    changed = typed(api.update_llm_obs_annotation_queue(queue_id, change))["attributes"]
    assert changed == fields | {"name": "Renamed", "restrict_to_reviewers": False}

    api.delete_llm_obs_annotation_queue(queue_id)
    with pytest.raises(NotFoundException):
        api.get_llm_obs_annotation_queue_label_schema(queue_id)


def test_replacing_a_schema_keeps_what_datadog_cannot_show(datadog, owner, add_queue):
    api, queue = datadog(owner), add_queue(1, labels=MIXED)
    [item] = items_of(queue)
    claims = [{"key": "eta", "claim": "It names the day."}]
    review(owner, item, tone="polite", claims=claims)
    before = owner.api.get(f"/queues/{queue.id}").json()["labels"]
    schema = typed(api.get_llm_obs_annotation_queue_label_schema(str(queue.id)))["attributes"]
    passed, tone = schema["annotation_schema"]["label_schemas"]

    assert put_labels(api, queue, [passed, tone]) == [passed, tone]
    assert owner.api.get(f"/queues/{queue.id}").json()["labels"] == before

    renamed = {"id": tone["id"], "name": "manner", "type": "categorical", "values": ["polite"]}
    put_labels(api, queue, [{"name": "notes", "type": "text"}, passed, renamed])
    after = owner.api.get(f"/queues/{queue.id}").json()["labels"]
    assert [each["name"] for each in after] == ["notes", "pass", "first error", "manner", "claims"]
    assert after[3] == before[2] | {"name": "manner", "options": before[2]["options"][:1]}
    assert values_of(annotated(api, queue)[0]["annotations"][0]) == {"manner": ["polite"]}

    [written] = annotate(api, queue, {item.id: {"pass": True}})["annotations"]
    assert written["label_values"][0]["assessment"] == "pass"
    answers = read(owner, item)["reviews"][0]["answers"]
    assert answers == {"pass": {"value": True}, "claims": {"value": claims}}
    with pytest.raises(ApiException, match=r"first error.* can depend only on"):
        put_labels(api, queue, [renamed])


def test_a_label_keeps_the_id_that_a_script_gave_it(datadog, owner, add_queue):
    api, queue = datadog(owner), add_queue(1)
    put_labels(api, queue, [{"id": "abc-123", "name": "quality", "type": "text"}])
    put_labels(api, queue, [{"id": "abc-123", "name": "quality", "type": "score"}])
    annotate(api, queue, {items_of(queue)[0].id: {"abc-123": 2.5}})

    [label] = owner.api.get(f"/queues/{queue.id}").json()["labels"]
    owner.api.patch(f"/queues/{queue.id}", {"labels": [label | {"name": "Overall quality"}]})

    [value] = annotated(api, queue)[0]["annotations"][0]["label_values"]
    assert (value["label_schema_id"], value["name_when_saved"]) == ("abc-123", "Overall quality")
    with pytest.raises(ApiException, match="its type cannot change"):
        put_labels(api, queue, [{"id": "abc-123", "name": "quality", "type": "text"}])


def test_a_queue_without_a_schema_asks_the_default_questions(keyed, member, project):
    sent = body("queues", name="Bare", project_id=project.id)

    made = keyed(member).post(f"{PREFIX}/annotation-queues", sent).json()["data"]["attributes"]

    assert [each["name"] for each in made["annotation_schema"]["label_schemas"]] == ["pass", "note"]


def test_bad_schemas_and_filters_are_refused_with_their_cause(keyed, owner, queue, project):
    def refusal(*labels):
        sent = body("queues", annotation_schema={"label_schemas": labels})
        return details(
            keyed(owner).put(f"{PREFIX}/annotation-queues/{queue.id}/label-schema", sent)
        )

    text = {"name": "a", "type": "text"}
    assert "from 1 to 100 labels" in refusal()
    assert "already called “a”" in refusal(text, text)
    assert "Two labels have the id" in refusal(text | {"id": "1"}, text | {"id": "1", "name": "b"})
    assert "label_schemas[0].type" in refusal(text | {"type": "steps"})
    assert "at least one option" in refusal(text | {"type": "categorical"})
    both = {"projectId": project.id, "queueIds": f"{queue.id},{queue.id}"}
    assert "not both" in details(keyed(owner).get(f"{PREFIX}/annotation-queues", both))


def test_a_refusal_names_what_the_script_sent(keyed, owner, add_queue):
    client, queues = keyed(owner), f"{PREFIX}/annotation-queues"
    queue = add_queue(labels=MIXED)

    def refusal(**changes):
        return details(client.patch(f"{queues}/{queue.id}", body("queues", **changes)))

    def schema(*labels):
        return refusal(annotation_schema={"label_schemas": list(labels)})

    verdict, no_values = {"name": "pass", "type": "boolean"}, {"name": "x", "type": "categorical"}
    assert schema(verdict, no_values).startswith("annotation_schema.label_schemas[1].values: ")
    assert "The steps label “first error”, which" in schema({"name": "note", "type": "text"})
    assert refusal(reviewer_emails=["nobody@example.com"]).startswith("reviewer_emails: ")
    elsewhere = client.post(queues, body("queues", name="Weekly", project_id=queue.id))
    assert (elsewhere.status_code, "Ids from Datadog" in details(elsewhere)) == (404, True)
