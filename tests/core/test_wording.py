import pytest

from core.wording import percentage


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.0002, "0.02%"), (2 / 3, "66.7%"), (0.9999, "99.9%"), (1, "100%")],
)
def test_a_percentage_shows_all_or_none_only_when_it_is(share, text):
    assert percentage(share) == text
