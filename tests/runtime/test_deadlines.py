"""A cancelled deadline ends its own work, and no other."""

import math

import pytest

from hetk_cli.runtime.limits import NEVER, Deadline
from hetk_cli.runtime.threads import side_by_side


def interrupted(turn):
    raise KeyboardInterrupt


@pytest.mark.parametrize("deadline", [NEVER, NEVER.share(0.5)], ids=["itself", "a share"])
def test_an_interrupt_leaves_the_shared_deadline_to_later_fits(deadline):
    with pytest.raises(KeyboardInterrupt):
        side_by_side(interrupted, count=2, at_once=1, cancel=deadline.cancel)
    deadline.miss()
    for later in (NEVER, NEVER.share(0.5)):
        assert not later.passed
        assert not later.was_missed


@pytest.mark.parametrize("deadline", [Deadline(math.inf), NEVER.share(1)], ids=["own", "a share"])
def test_a_fit_s_own_deadline_is_cancelled_with_all_its_shares(deadline):
    share = deadline.share(0.5)
    assert not share.passed
    deadline.cancel()
    assert share.passed
    assert deadline.was_missed
