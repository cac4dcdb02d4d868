"""Taking back one's own review for good."""

import pytest

from tests.annotation.fixtures import confirmed, items_of, review, take_next, values


def on_the_page(person, item):
    url = f"{item.get_absolute_url()}/delete-review"
    assert url in person.pages.get(item.get_absolute_url()).text
    assert "Delete your review?" in person.pages.post(url).text
    assert item.reviews.count() == 2
    person.pages.post(url, confirmed())
    assert url not in person.pages.get(item.get_absolute_url()).text


def in_the_api(person, item):
    assert person.api.delete(f"/items/{item.id}/review").status_code == 204


@pytest.mark.parametrize("delete", [on_the_page, in_the_api])
def test_only_ones_own_goes_and_the_item_opens_again(owner, member, add_queue, delete):
    queue = add_queue(1, reviewers_per_item=2)
    [item] = items_of(queue)
    review(owner, item, **{"pass": True})
    review(member, item, **{"pass": True})
    review(member, item, **{"pass": False})

    delete(member, item)

    left = owner.api.get(f"/items/{item.id}").json()
    assert (left["status"], left["review_count"]) == ("open", 1)
    assert [each["answers"] for each in left["reviews"]] == [values(**{"pass": True})]
    assert owner.api.get(f"/items/{item.id}/revisions").json()["results"] == []
    assert take_next(member, queue)


def test_answers_that_were_locked_for_a_reveal_stay(member, add_queue):
    [item] = items_of(add_queue(1, template="judge_validation"))
    url = item.get_absolute_url()
    member.api.post(f"{url}/review/reveal", {"answers": values(score=3)})
    review(member, item, judge_accuracy="accurate")

    assert "delete-review" not in member.pages.get(url).text
    assert member.pages.post(f"{url}/delete-review", confirmed()).status_code == 409
    assert member.api.delete(f"{url}/review").status_code == 409
    assert item.reviews.exists()
