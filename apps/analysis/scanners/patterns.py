"""What secrets look like: detect-secrets' token patterns, and the forms that it lacks.

Each takes time in proportion to its input, so none needs a limit on the length of a line. Where a pattern of
detect-secrets does not (npm, JSON Web Tokens) or matches ordinary words (Artifactory), a narrower one stands in.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from apps.analysis.scanners.programs import broken

NAME = "detect-secrets"


@dataclass(frozen=True)
class Rule:
    name: str
    what: str
    pattern: re.Pattern[str]
    blocks_in_examples: bool = True
    """False for a form that tests and docs are full of."""
    confirms: Callable[[re.Match[str]], bool] = bool


def plugin(name: str) -> Any:
    module, _, detector = name.partition(".")
    try:
        return getattr(import_module(f"detect_secrets.plugins.{module}"), detector)()
    except (ImportError, AttributeError) as error:
        raise broken(NAME, "is not fully installed") from error


def looks_generated(value: str) -> bool:
    """Tells a real password from a word, a placeholder or a template's variable."""
    if len(value) < 8 or re.search(r"(?i)pass|secret|example|change|dummy|sample|test|your|xxx|^[$%]|[\s{}<>]", value):
        return False
    return len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])", value)) >= 2 + len(value) // 12


def _is_remote_password(found: re.Match[str]) -> bool:
    host = found["host"].lower()
    local = "." not in host or re.search(r"^(?:127|0)\.|(?:^|\.)(?:example|localhost|local|test|invalid)\b", host)
    return not local and looks_generated(found["password"])


_ANYWHERE = "{}"
_WHOLE_WORD = r"(?<![A-Za-z0-9])(?:{})(?![A-Za-z0-9])"
# Rule, what it finds, detect-secrets' plugin, and the setting in which its patterns count.
_THEIRS = [
    # A run of capitals, such as a gene sequence, can hold a key's shape by chance.
    ("aws-key", "an AWS key", "aws.AWSKeyDetector", r"(?<![A-Z])(?![ACGT]{{20}})(?:{})(?![A-Z0-9])"),
    ("azure-key", "an Azure storage key", "azure_storage_key.AzureStorageKeyDetector", _ANYWHERE),
    ("discord-token", "a Discord token", "discord.DiscordBotTokenDetector", r"\b(?=[\w.-]{{0,58}}\d)(?:{})"),
    ("github-token", "a GitHub token", "github_token.GitHubTokenDetector", _ANYWHERE),
    ("gitlab-token", "a GitLab token", "gitlab_token.GitLabTokenDetector", _ANYWHERE),
    ("mailchimp-key", "a Mailchimp key", "mailchimp.MailchimpDetector", _WHOLE_WORD),
    ("openai-key", "an OpenAI key", "openai.OpenAIDetector", r"(?<![\w-])(?:{})"),
    ("pypi-token", "a PyPI token", "pypi_token.PypiTokenDetector", _ANYWHERE),
    ("sendgrid-key", "a SendGrid key", "sendgrid.SendGridDetector", _ANYWHERE),
    ("slack-token", "a Slack token or webhook", "slack.SlackDetector", r"(?=[\w:/.-]{{24}})(?:{})"),
    ("square-secret", "a Square secret", "square_oauth.SquareOAuthDetector", _ANYWHERE),
    ("stripe-key", "a Stripe key", "stripe.StripeDetector", _ANYWHERE),
    ("telegram-token", "a Telegram token", "telegram_token.TelegramBotTokenDetector", r"(?<!\d)(?:{})(?![\w-])"),
    ("twilio-key", "a Twilio key", "twilio.TwilioKeyDetector", r"\b(?=SK)(?:{})\b"),
]
_OURS = [
    ("age-key", "an age secret key", r"AGE-SECRET-KEY-1[0-9A-Z]{58}"),
    ("anthropic-key", "an Anthropic key", r"sk-ant-(?:[a-z]+\d\d-[\w-]{20,}|[\w-]{40,})"),
    ("artifactory-token", "an Artifactory token", r"AKCp[A-Za-z0-9]{69}\b|cmVmdGtuOj[A-Za-z0-9]{54}\b"),
    ("aws-key", "an AWS key", r"(?i:secret_?access_?key)[\"' ]{0,3}[=:][\"' ]{0,3}[A-Za-z0-9/+]{40}(?![\w/+])"),
    ("digitalocean-token", "a DigitalOcean token", r"do[opr]_v1_[0-9a-f]{64}"),
    ("docker-token", "a Docker token", r"dckr_[op]at_[\w-]{27,}"),
    ("github-token", "a GitHub token", r"github_pat_[A-Za-z0-9]{22}\w{30,}"),
    ("gitlab-token", "a GitLab token", r"gl(?:pat|rt|dt)-[\w-]{51,}"),
    ("google-key", "a Google key", r"AIza(?<![\w+/]AIza)[\w-]{35}(?![\w+/-])|GOCSPX-[\w-]{28}|ya29\.[\w-]{60,}"),
    ("groq-key", "a Groq key", r"gsk_[A-Za-z0-9]{52}"),
    ("huggingface-token", "a Hugging Face token", r"hf_[A-Za-z0-9]{34}\b"),
    ("npm-token", "an npm token", r"npm_[A-Za-z0-9]{36}\b|:_authToken= ?[A-Fa-f0-9-]{36}"),
    ("openai-key", "an OpenAI key", r"sk-(?:proj|svcacct|admin)-(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{48,}"),
    ("openrouter-key", "an OpenRouter key", r"sk-or-v1-[0-9a-f]{64}"),
    ("shopify-token", "a Shopify token", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("slack-token", "a Slack token", r"xapp-\d-[A-Z0-9]{9,12}-\d{10,14}-[0-9a-f]{32,}"),
    ("vault-token", "a Vault token", r"hv[sb]\.[\w-]{90,}"),
    ("xai-key", "an xAI key", r"xai-[A-Za-z0-9]{80}"),
]
# A header with no key below it is code that handles keys. The lines of a key may be quoted, escaped or indented.
_KEY_HEADER = r"BEGIN (?:[A-Z0-9]{2,10} ){0,2}PRIVATE KEY|PuTTY-User-Key-File-\d"
_KEY_BODY = r"(?:(?!END ).){0,300}?[A-Za-z0-9+/]{40,}+(?:(?:(?!END ).){1,40}?[A-Za-z0-9+/]{40,}+)*+"
_JWT = r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}"
_URL = r"://[^\s:/@\"']{0,100}+:(?P<password>[^\s/@\"']{1,200}+)@(?P<host>[\w.-]{1,253})"


@cache
def rules() -> list[Rule]:
    return [
        Rule("private-key", "a private key", re.compile(f"(?:{_KEY_HEADER}){_KEY_BODY}", re.DOTALL)),
        *(Rule(name, what, re.compile(pattern, re.ASCII)) for name, what, pattern in _OURS),
        *(
            Rule(name, what, re.compile(setting.format(pattern.pattern), pattern.flags & ~re.UNICODE | re.ASCII))
            for name, what, detector, setting in _THEIRS
            for pattern in plugin(detector).denylist
        ),
        Rule("jwt", "a signed JSON Web Token", re.compile(_JWT, re.ASCII), blocks_in_examples=False),
        Rule("url-password", "a password in a URL", re.compile(_URL), False, _is_remote_password),
    ]
