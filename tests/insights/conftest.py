from tests.support.states import stored


@stored
def finished(reviewed):
    """A closed session, in which the agent said that it is done."""
    return reviewed.finished()
