"""Which workflows a push to a branch with no pull request starts."""

import pytest

from apps.analysis.inspection import workflows

QUIET = [
    "on: pull_request",
    "'on': [pull_request, workflow_dispatch]",
    "on:\r\n  pull_request:\r\n  push:\r\n    branches: [ main ]\r\n",
    "on: {push: {branches: main, paths: [src/**]}, schedule: [{cron: 0 3 * * *}]}",
    "on: {push: {branches: ['*', 'release/**', 'v[0-9]+'], tags: ['**']}}",
    "on: {push: {tags: [v*]}}",
    "on: {push: {branches: ['**', '!feature/**']}}",
    "on: {push: {branches-ignore: [feature/*]}}",
]
STARTED = [
    *("on: push", "on: [pull_request, push]", "on:\n  push:\n", "on: {push: {}}", "on: {push: {paths: [docs/**]}}"),
    *("on: create", "on: status", "on: [pull_request, something_new]", "on: {push: {branch: main}}"),
    *("", "name: x", "on:", "on: [", "- on", "on: [[push]]", "on: {push: {branches: []}}", "[" * 2000),
    "on: {push: {branches: ['**']}}",
    "on: {push: {branches: ['!main']}}",
    "on: {push: {branches: ['**/task-*']}}",
    "on: {push: {branches: ['featurex?/*']}}",
    "on: {push: {branches: ['feature/task-[0-9]+-*'], tags: [v*]}}",
    "on: {push: {branches: ['**', '!feature/**', 'feature/task-*']}}",
    "on: {push: {branches: ['**', '!feature/[a-c]*']}}",
    "on: {push: {branches-ignore: [main], tags: [v*]}}",
    "on: {push: {branches-ignore: ['feature/[a-c]*']}}",
    "x: &x {push: ''}\non: {<<: *x}",
]


@pytest.mark.parametrize("text", QUIET + STARTED, ids=lambda text: text[:70])
def test_a_push_starts_all_but_what_is_known_to_wait(text):
    assert workflows.starts_on_push(workflows.triggers(text), "feature/task-7-cart") == (text in STARTED)
