"""A brief at each stop of its way, as stored states. `planners.set` gives the replies from there on."""

import pytest

from apps.agents.models import Run
from apps.onboarding import adoption
from apps.planning import briefs, curation
from tests.support.states import stored
from tests.support.switches import switch_off
from tests.support.waiting import drain


@pytest.fixture
def adopted(owner, store):
    """The sample project with no test command, so that no suite runs when a task starts."""
    return switch_off(adoption.adopt(owner, str(store), test_command=""))


@stored
def submitted(submit):
    """The Creative has recorded the brief and two rules."""
    return submit()


@stored
def drafted(submitted):
    """The Product Owner has written two stories."""
    submitted.do(briefs.mark_ready, submitted.brief)
    return submitted


@stored
def mapped(drafted):
    """Both stories are promoted and have their modules. The Dev Lead has yet to say a word: `drain()` lets it."""
    curation.promote(drafted.owner, drafted.project, [1, 2])
    drain(until=Run.objects.filter(role="dev_lead").exists)
    return drafted


@stored
def building(mapped):
    """The first task's agent waits at a question, and the second task waits for the first."""
    drain()
    return mapped


@pytest.fixture
def draft(submitted, planners):
    """Hands the submitted brief to a Product Owner with these replies."""

    def hand_over(*replies):
        planners.set(product_owner=replies)
        submitted.do(briefs.mark_ready, submitted.brief)
        return submitted

    return hand_over
