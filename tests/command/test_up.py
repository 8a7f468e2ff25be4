import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from apps.accounts import tokens
from apps.accounts.models import Token
from apps.llm.models import Provider
from brabo import ROOT, cli
from brabo.home import Home
from brabo.processes.prepare import prepare
from tests.support.instance import Instance
from tests.support.model import ScriptedModel
from tests.support.polling import wait_for


def child(instance, word):
    for process in psutil.Process(instance.process.pid).children():
        with suppress(psutil.Error):
            if word in " ".join(process.cmdline()):
                return process
    return None


def refusal(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr and "/sign-in/" not in done.stdout, done
    return done.stderr


@pytest.fixture
def unused_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.mark.slow
def test_it_starts_again_after_any_kind_of_death_and_leaves_nothing(brabo):
    brabo.start()
    assert "Creating the database" in brabo.output
    assert brabo.api.get("actions/").status_code == 200

    brabo.processes()
    brabo.process.kill()
    wait_for("the children to follow their supervisor", lambda: not brabo.processes())
    brabo.start(brabo.port)
    assert "Creating the database" not in brabo.output

    brabo.cut_power()
    assert "not running" in refusal(brabo.run("sign-in"))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for file in (brabo.home / "postgres/postmaster.pid", Home(brabo.home).sockets / ".s.PGSQL.5432.lock"):
            file.write_text(f"{bystander.pid}\n" + file.read_text().partition("\n")[2])
        brabo.start(brabo.port)
        assert bystander.poll() is None
    assert brabo.api.get("actions/").status_code == 200

    child(brabo, "processes.worker").suspend()
    brabo.processes()
    brabo.process.send_signal(signal.SIGINT)
    assert brabo.process.wait(60) == 0
    wait_for("every process to end", lambda: not brabo.processes())
    assert not Home(brabo.home).sockets.exists()


@pytest.mark.slow
def test_stopping_halfway_through_the_start_leaves_nothing(brabo):
    brabo.process = brabo.spawn("up", "--port", 0)
    next(line for line in brabo.process.stdout if "Creating the tables" in line)
    brabo.stop()
    assert (brabo.process.returncode, brabo.process.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("word", "part"), [("processes.worker", "worker"), ("redis-server", "broker"), ("bin/postgres", "database")]
)
def test_a_child_that_dies_shows_in_healthz_and_is_started_again(running, word, part):
    dying, api = child(running, word), running.api
    running.process.send_signal(signal.SIGSTOP)
    try:
        os.killpg(dying.pid, signal.SIGKILL)
        wait_for("healthz to notice", lambda: not running.get("/healthz").json()[part], 10)
        assert running.get("/healthz").status_code == 503
        if part == "database":
            for answer in (api.get("actions/"), running.get("/sign-in/unused/")):
                assert answer.status_code == 503 and "database does not answer" in answer.text
    finally:
        running.process.send_signal(signal.SIGCONT)
    wait_for("health", lambda: running.get("/healthz").status_code == 200)
    assert running.api.get("actions/").status_code == 200


def test_a_request_waits_for_the_web_server_to_come_back(running):
    web = child(running, "processes.web")
    web.kill()
    wait_for("the supervisor to notice", lambda: "web stopped, and starts again" in running.output)
    assert running.get("/healthz").status_code == 200


def test_children_work_in_an_empty_folder_without_the_model_key(running, shared_model):
    for word in ("processes.web", "processes.worker", "processes.flower"):
        process = wait_for(word, lambda word=word: child(running, word))
        assert process.cwd() == str(running.home / "empty")
        assert shared_model.key not in process.environ().values()


def test_the_worker_stores_the_model_key_and_hands_it_to_no_program_of_its_own(db, monkeypatch):
    with ScriptedModel() as model:
        for name in ("BRABO_MODEL", "BRABO_MODEL_URL"):
            monkeypatch.setenv(name, model.environment[name])
        prepare(8470, link=False, model_key=model.key)
    assert Provider.objects.get().key == model.key and model.key not in os.environ.values()


def test_only_the_web_server_has_a_port(running):
    wait_for("Flower", Home(running.home).flower_socket.exists)
    sockets = [one for process in running.processes() for one in connections(process) if one.status == "LISTEN"]
    assert {tuple(one.laddr) for one in sockets} == {("127.0.0.1", running.port)}


def connections(process):
    with suppress(psutil.NoSuchProcess):
        return process.net_connections()
    return []


def test_a_second_up_names_the_first_and_leaves_it_alone(running):
    assert running.url in refusal(running.run("up", "--port", 0))
    assert running.get("/healthz").status_code == 200
    assert running.new_link().startswith(f"{running.url}/sign-in/")


def test_a_taken_port_is_named_with_the_cure(brabo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = refusal(brabo.run("up", "--port", port))
    assert str(port) in said and "--port" in said


@pytest.mark.parametrize(
    "url", ["postgres://me:hunter2@127.0.0.1:{}/x", "mysql://me:hunter2@127.0.0.1:{}/x", "postgres://me:hunter2%@/x"]
)
def test_an_unusable_database_url_is_named_without_its_password(brabo, unused_port, url):
    brabo.environment["DATABASE_URL"] = url.format(unused_port)
    said = refusal(brabo.run("up", "--port", 0))
    assert "DATABASE_URL" in said and "hunter2" not in said


@pytest.mark.slow
def test_given_servers_are_used_instead_of_embedded_ones(owner, tmp_path, unused_port):
    servers = Home.current()
    with Instance(tmp_path / "home", DATABASE_URL=servers.database_url) as second:
        second.environment["REDIS_URL"] = f"redis://127.0.0.1:{unused_port}/0"
        assert "REDIS_URL" in refusal(second.run("up", "--port", 0))
        second.environment["REDIS_URL"] = servers.redis_url
        second.environment["BRABO_SECRET_KEY"] = servers.secret_key
        second.start()
        assert not child(second, "bin/postgres") and not child(second, "redis-server")
        second.token = tokens.issue(owner, Token.Purpose.API)
        assert second.api.get("actions/").status_code == 200


def test_a_data_folder_that_cannot_be_made_is_named(brabo):
    brabo.home.write_text("a file")
    said = refusal(brabo.run("up"))
    assert str(brabo.home) in said and "BRABO_HOME" in said


def test_commands_that_need_an_instance_say_how_to_start_one(brabo):
    assert "brabo up" in refusal(brabo.run("token"))
    manage = [sys.executable, ROOT / "manage.py", "showmigrations"]
    assert "brabo up" in refusal(subprocess.run(manage, env=brabo.environment, capture_output=True, text=True))


def test_the_supervisor_and_flower_load_no_django(brabo):
    code = "import sys, brabo.cli.up, brabo.celery, flower.command; sys.exit('django.db' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=brabo.environment).returncode == 0


def test_windows_is_told_its_choices_before_any_posix_import():
    code = "import sys; sys.modules.update(fcntl=None); import os, brabo.cli as c; os.name = 'nt'; c.main()"
    done = subprocess.run([sys.executable, "-c", code, "up"], capture_output=True, text=True)
    assert refusal(done).strip() == cli.WINDOWS
