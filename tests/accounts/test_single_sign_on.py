"""OpenID Connect, against a provider over HTTP."""

import httpx2
import pytest
from django.contrib.auth import get_user

from apps.accounts import access
from apps.accounts.models import Invitation, MemberRole, User
from apps.members import members
from tests.support import receivers

pytestmark = pytest.mark.usefixtures("identity_provider")


def way_back(client, **form):
    return httpx2.get(client.post("/sso/", form).url, trust_env=False).headers["Location"]


def sign_on(client, **form):
    return client.get(way_back(client, **form))


@pytest.fixture
def invitation(owner, workspace):
    return members.invite(owner, workspace, "Grace", "developer")


def test_an_invited_person_joins_and_signs_in_again_later(client_of, invitation, workspace):
    first, later = client_of(), client_of()
    assert "Join with Acme" in first.get(f"/join/{invitation}/").text
    assert sign_on(first, invitation=invitation).url == "/"
    grace = get_user(first)
    assert (grace.username, grace.display_name, grace.has_usable_password()) == ("grace", "Grace Hopper", False)
    assert access.role_of(grace, workspace.pk) == MemberRole.DEVELOPER and not Invitation.objects.exists()
    assert sign_on(later, next="/inbox/").url == "/inbox/" and get_user(later) == grace


def test_a_stranger_stays_out_even_with_a_members_name_and_address(client_of, owner, identity_provider):
    User.objects.update(email="grace@example.com")
    identity_provider.person |= {"preferred_username": "owner", "email_verified": True}
    for process in ("login", "connect"):
        client = client_of()
        assert "Ask an owner for an invitation" in sign_on(client, process=process).json()["message"]
        assert get_user(client).is_anonymous and User.objects.count() == 1


def test_an_invited_person_whose_name_is_taken_gets_another(client_of, invitation, owner, identity_provider):
    identity_provider.person["preferred_username"] = "Owner"
    sign_on(client := client_of(), invitation=invitation)
    assert get_user(client).is_authenticated and get_user(client).username.lower() != "owner"


def test_a_member_connects_their_account_and_it_counts_only_at_that_provider(
    client_of, owner, identity_provider, settings
):
    assert sign_on(client_of(owner), process="connect").url == "/settings/account/"
    sign_on(client := client_of())
    assert get_user(client) == owner
    with receivers.serving(receivers.IdentityProvider, person=identity_provider.person, audience="brabo") as other:
        settings.BRABO_OIDC["settings"]["server_url"] = other.url
        assert sign_on(client_of()).status_code == 403


def test_a_member_disconnects_their_account_once_they_have_another_way_in(client_of, owner):
    sign_on(client_of(owner), process="connect")
    assert "Set a password first" in client_of(owner).post("/settings/account/disconnect/").json()["message"]
    User.objects.update(password="a digest")
    client_of(User.objects.get()).post("/settings/account/disconnect/")
    assert sign_on(client_of()).status_code == 403


def test_an_invitation_that_is_revoked_on_the_way_lets_nobody_in(client_of, invitation, owner):
    back = way_back(client := client_of(), invitation=invitation)
    members.revoke(owner, Invitation.objects.get())
    assert client.get(back).status_code == 409 and User.objects.count() == 1


def test_an_answer_for_another_browser_or_another_client_is_refused(client_of, invitation, identity_provider):
    assert "another browser" in client_of().get(way_back(client_of(), invitation=invitation)).json()["message"]
    identity_provider.audience = "someone-else"
    assert "could not be used" in sign_on(client_of(), invitation=invitation).json()["message"]
    assert User.objects.count() == 1


def test_a_cancelled_sign_in_and_a_wrong_address_are_explained(client_of, identity_provider, settings):
    identity_provider.person = None
    assert "cancelled" in sign_on(client_of()).json()["message"]
    settings.BRABO_OIDC["settings"]["server_url"] += "/wrong"
    assert "BRABO_OIDC_URL" in client_of().post("/sso/").json()["message"]
