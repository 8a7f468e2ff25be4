"""What no agent does from the terminal, because it would get past the person's decisions."""

from collections.abc import Iterable

from apps.sandbox.command_policy.commands import Command
from apps.sandbox.command_policy.wrappers import program

PUSHING = ["git push:*", "git send-pack:*", "git subtree push:*", "git lfs push:*", "git-push:*"]
HOST_CLIS = ["gh:*", "glab:*", "hub:*", "tea:*"]
_PUBLISHERS = ("npm", "pnpm", "yarn", "yarn npm", "bun", "lerna", "cargo", "uv", "poetry", "pdm", "hatch", "flit")
_DEPLOYERS = ("cdk", "firebase", "fly", "flyctl", "netlify", "sam", "serverless", "vercel", "wrangler", "gcloud *")
RELEASING = [
    *(f"{tool} publish:*" for tool in _PUBLISHERS),
    *(f"{tool} deploy:*" for tool in _DEPLOYERS),
    *(f"{tool} push:*" for tool in ("docker", "docker image", "docker compose", "podman", "gem", "dotnet nuget")),
    *(f"{tool} {verb}:*" for tool in ("terraform", "tofu") for verb in ("apply", "destroy")),
    *(f"kubectl {verb}:*" for verb in ("apply", "delete", "patch", "replace", "rollout", "scale")),
    *(f"helm {verb}:*" for verb in ("install", "push", "rollback", "uninstall", "upgrade")),
    *(f"{tool}:* {goal}" for tool in ("mvn", "mvnw") for goal in ("deploy", "release:perform")),
    *("gradle:* publish", "gradlew:* publish", "docker:* --push", "vercel:* --prod"),
    *("npm unpublish:*", "twine upload:*", "pulumi up:*", "pulumi destroy:*", "mkdocs gh-deploy:*"),
]
DENIED = {
    "Agents do not push": PUSHING,
    "Agents do not use the git host's tools": HOST_CLIS,
    "Agents do not publish or deploy": RELEASING,
}
HAND_IN = "report_done"
INSTEAD = f" Call {HAND_IN} when the work is finished: Brabo then tests it, commits it and opens the pull request."


def reason(commands: Iterable[Command]) -> str | None:
    for command in commands:
        name = program(command.words)
        for why, patterns in DENIED.items():
            if any(pattern.startswith(name) and command.caught_by(pattern) for pattern in patterns):
                return f"{why}, so {command.label} is denied.{INSTEAD}"
    return None
