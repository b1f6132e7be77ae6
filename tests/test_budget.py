"""The budget of delta cannot be overspent, and says where it went."""

import pytest

import paclearn
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Quantity, claim, issue
from paclearn.proof.evidence import Mistakes

WHOLE = Share(0.05)
RUN = WHOLE.one_of(10, "runs")
HALVES = RUN.split([("a", 0.5), ("b", 0.5)])


def certificate(*shares):
    error = Quantity(loss="error", words=("", ""))
    claims = [claim(error, Mistakes(1, 50), share) for share in shares]
    return issue(claims, confidence=0.95, unit="row", procedure="", assumptions=())


def test_parts_may_add_up_to_the_whole_and_no_more():
    assert [one.delta for one in certificate(*HALVES).all_claims] == pytest.approx([0.0025] * 2)
    with pytest.raises(ValueError, match="more than the whole"):
        WHOLE.split([("a", 0.6), ("b", 0.5)])
    with pytest.raises(ValueError, match="asks for"):
        WHOLE.weighted(1.5, "a wish")


@pytest.mark.parametrize(
    "shares",
    [
        (RUN, RUN),
        (RUN, HALVES[0]),
        (HALVES[0], HALVES[0]),
        (HALVES[0], RUN.split([("c", 0.7)])[0]),
        (RUN, WHOLE.one_of(20, "other runs")),
    ],
)
def test_a_share_cannot_be_used_twice(shares):
    assert sum(share.delta for share in shares) < WHOLE.delta
    with pytest.raises(ValueError, match="may share only"):
        certificate(*shares)


def test_the_json_and_the_frame_show_where_delta_went():
    made = paclearn.learn("example:loans", max_terms=2, tried=3).certificate
    first = made.summary()["payments"][0]
    assert first == {"reason": "one of 3 candidates tried", "fraction": pytest.approx(1 / 3)}
    assert made.to_frame()["delta"].to_list() == [one.delta for one in made.all_claims]
