def test_the_commits_address_is_set_and_cleared_and_a_bad_one_changes_nothing(api, adopted):
    url = f"/api/v1/projects/{adopted.pk}/"
    assert api.patch(url, {"commit_email": "bot@acme.test"}).json()["commit_email"] == "bot@acme.test"
    assert "one e-mail address" in api.patch(url, {"commit_email": "bot", "max_steps": 7}).json()["commit_email"][0]
    kept = api.patch(url, {"name": "Other"}).json()
    assert (kept["commit_email"], kept["max_steps"]) == ("bot@acme.test", 250)
    assert api.patch(url, {"commit_email": ""}).json()["commit_email"] == ""
