def test_git_works_in_a_checkout_after_the_data_folder_is_renamed(desk_on, origin, settings, tmp_path):
    settings.BRABO_HOME = tmp_path / "before"
    settings.BRABO_HOME.mkdir()
    desk = desk_on(origin)
    desk.run("echo 1 > page && git add page && git -c user.name=a -c user.email=a@b.invalid commit -qm Mine")
    settings.BRABO_HOME = settings.BRABO_HOME.rename(tmp_path / "after")
    assert desk.run("git log --format=%s -1 && git show HEAD~:shop.py") == "Mine\nprice = 1"
    assert not desk.rebuilt
