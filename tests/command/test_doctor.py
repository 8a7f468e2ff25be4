import os
import re

import pytest

from tests.support.model import ScriptedModel


def findings(done):
    assert "Traceback" not in done.stderr
    found = dict(re.findall(r"^FIX  (.+?) {2,}(.*)$", done.stdout, re.MULTILINE))
    assert done.returncode == bool(found)
    return found


def test_a_working_instance_has_no_finding(running):
    done = running.run("doctor")
    assert not findings(done)
    assert running.url in done.stdout and "openai:scripted" in done.stdout and "PostgreSQL 17" in done.stdout


def test_each_finding_comes_with_its_cure_and_no_secret_key_is_left_in_a_new_folder(brabo, tmp_path):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.9.5\n")
    (tmp_path / "git").chmod(0o755)
    brabo.environment |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "REDIS_URL": "localhost"}
    found = findings(done := brabo.run("doctor"))
    assert found.keys() == {"git", "redis", "model"}
    assert "2.39" in found["git"] and "redis://" in found["redis"] and "BRABO_MODEL" in found["model"]
    assert "toolchains" in done.stdout and not (brabo.home / "secret-key").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("migrated")
def test_a_malformed_starting_model_is_named_by_doctor_and_by_up(brabo):
    brabo.environment["BRABO_MODEL"] = "gpt-5"
    assert "provider:name" in findings(brabo.run("doctor"))["model"]
    done = brabo.run("up", "--port", 0)
    assert done.returncode == 1 and "provider:name" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("migrated")
def test_a_model_that_is_not_listed_is_named_by_doctor_and_at_the_start(brabo):
    said = "openai lists no chat model named script. The nearest names are: scripted."
    with ScriptedModel() as model:
        brabo.environment |= {**model.environment, "BRABO_MODEL": "openai:script"}
        assert said in findings(brabo.run("doctor"))["model"]
        brabo.start()
        assert said in brabo.output
        assert said in findings(brabo.run("doctor"))["model"]
