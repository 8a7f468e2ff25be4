from apps.environments import sandboxes

SERVER = {"name": "Web-Mock", "command": 'python3 -m http.server "$PORT" -b 127.0.0.1', "port": 8111}
FETCH = "python3 -c \"import os, urllib.request as r; print(r.urlopen(os.environ['WEB_MOCK_URL']).status)\""


def test_each_sandbox_has_its_own_database_and_cache(configure, fresh, checkout, lease):
    configure(postgresql=True, redis=True)
    with sandboxes.opened(checkout.pk, lease) as agent, fresh() as evidence:
        assert not agent.problem
        made = agent.box.run('psql -qc "CREATE TABLE mine ()" "$DATABASE_URL" && redis-cli -u "$REDIS_URL" set a 1')
        assert made.output == "OK\n"
        assert evidence.box.run("psql -Atc \"SELECT to_regclass('mine')\"; redis-cli dbsize").output == "\n0\n"
    with sandboxes.opened(checkout.pk, lease) as agent:
        assert agent.box.run("psql -Atc 'SELECT count(*) FROM mine'").output == "0\n"


def test_any_command_is_a_service_and_outlives_a_time_out_and_comes_back_in_a_new_sandbox(configure, fresh):
    configure(services=[SERVER])
    with fresh() as ready:
        assert ready.box.run("sleep 5", seconds=0.1).exit_code is None
        fetched = ready.box.run(FETCH, for_agent=True)
        assert (fetched.output, fetched.beside_others) == ("200\n", False)
        ready.box._box.close()
        assert ready.box.run(FETCH).output == "200\n"


def test_a_service_that_does_not_start_is_named_with_its_log(configure, fresh):
    configure(services=[{"name": "search", "command": "echo no index; exit 1", "port": 9200}])
    with fresh() as ready:
        assert ready.problem == "The service search ended. Its log ends:\nno index"
