"""A GitHub branch's rules: its classic protection and its rulesets, which all apply at once."""

from apps.repos.hosts.base import segment
from apps.repos.hosts.http import Api, Json
from apps.repos.hosts.interface import BranchRules

_METHODS = {"merge", "squash", "rebase"}


def read(api: Api, at: str, branch: str) -> tuple[BranchRules, set[str]]:
    """The branch's rules, and the merge methods that they rule out."""
    found = api.maybe(f"{at}/branches/{segment(branch)}")
    if not found:
        return BranchRules(), set()
    # Only administrators see all of a classic protection, and a free plan's private repository has no rulesets.
    classic = found["protected"] and api.maybe(f"{at}/branches/{segment(branch)}/protection", absent=(403, 404))
    is_hidden = not classic and found["protection"].get("enabled", False)
    classic = classic or found["protection"]
    rules = api.maybe(f"{at}/rules/branches/{segment(branch)}", absent=(403, 404), per_page=100) or []

    def demands(kind: str, classic_kind: str) -> list[Json]:
        return [classic.get(classic_kind) or {}, *(rule["parameters"] for rule in rules if rule["type"] == kind)]

    def switched_on(kind: str) -> bool:
        return classic.get(kind, {}).get("enabled", False) or any(rule["type"] == kind for rule in rules)

    reviews = demands("pull_request", "required_pull_request_reviews")
    statuses, *more = demands("required_status_checks", "required_status_checks")
    names = [
        *statuses.get("contexts", ()),
        *(one["context"] for rule in more for one in rule["required_status_checks"]),
    ]
    ruled_out = {method for rule in reviews for method in _METHODS - set(rule.get("allowed_merge_methods", _METHODS))}
    protected = found["protected"] or bool(rules)
    by_pull_request = "required_pull_request_reviews" in classic or any(one["type"] == "pull_request" for one in rules)
    return BranchRules(
        protected=protected,
        lacks_pull_request_rule=protected and not by_pull_request and not is_hidden,
        required_reviews=max(rule.get("required_approving_review_count", 0) for rule in reviews),
        required_checks=tuple(dict.fromkeys(names)),
        signed_commits=switched_on("required_signatures"),
        up_to_date=statuses.get("strict", False) or any(rule["strict_required_status_checks_policy"] for rule in more),
    ), ruled_out | ({"merge"} if switched_on("required_linear_history") else set())


def demand_pull_requests(api: Api, at: str, branch: str) -> None:
    """Sets a classic protection, which applies beside any ruleset. One that exists only gains this rule."""
    rules, at = read(api, at, branch)[0], f"{at}/branches/{segment(branch)}/protection"
    if rules.protected and not rules.lacks_pull_request_rule:
        return
    reviews = {"required_approving_review_count": 0}
    if rules.protected and api.maybe(at):
        api.send("PATCH", f"{at}/required_pull_request_reviews", **reviews)
    else:
        others = {"enforce_admins": True, "required_status_checks": None, "restrictions": None}
        api.send("PUT", at, required_pull_request_reviews=reviews, **others)
