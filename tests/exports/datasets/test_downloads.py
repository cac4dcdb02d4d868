import json

from tests.exports.datasets.fixtures import save


def test_a_record_is_one_line_however_lines_are_split(owner, dataset):
    text = "a\x85b\u2028c\u2029d"
    save(owner, dataset, {"input": text})

    file = owner.api.get(f"/datasets/{dataset.id}/export.jsonl").content_bytes

    assert [json.loads(line)["input"] for line in file.decode().splitlines()] == [text]
