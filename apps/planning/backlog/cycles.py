"""Refuses dependencies that go round in a circle."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from apps.core.refusals import Refusal


def refuse(edges: Iterable[tuple[str, str]], field: str) -> None:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for node, needed in edges:
        graph.add(node, needed)
    try:
        graph.prepare()
    except CycleError as cycle:
        circle = " → ".join(reversed(cycle.args[1]))
        raise Refusal(f"That makes a cycle: {circle}. Remove one of those dependencies.", field) from None
