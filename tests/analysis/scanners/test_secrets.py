"""Every secret here is made at run time, so that none stands in the repository."""

import base64
import random
import string

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apps.analysis.scanners import scan, secrets
from apps.core.failures import InfraFailure
from tests.analysis.inspection.commits import commit

HEX = "0123456789abcdef"


def noise(length, letters=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(length + seed).choices(letters, k=length))


def private_key(form=serialization.PrivateFormat.PKCS8):
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def found(after, before=None):
    return [(finding.rule, finding.line, finding.blocks) for finding in scan(*commit(after, before)).findings]


def fingerprints(text, path="a.txt"):
    return [finding.fingerprint for finding in scan(*commit({path: text})).findings]


TOKEN = "ghp_" + noise(36)
FORMS = [
    ("aws-key", "AKIA", noise(16, string.ascii_uppercase + "234567")),
    ("aws-key", "AWS_SECRET_ACCESS_KEY=", noise(40)),
    ("anthropic-key", "sk-ant-", "api03-" + noise(95)),
    ("azure-key", "AccountKey=", noise(86) + "=="),
    ("discord-token", "M", f"{noise(23)}.{noise(6)}.{noise(38)}"),
    ("github-token", "ghs_", noise(36)),
    ("github-token", "github_pat_", f"{noise(22)}_{noise(59)}"),
    ("gitlab-token", "glpat-", noise(20)),
    ("gitlab-token", "glpat-", noise(60)),
    ("google-key", "AIza", noise(35)),
    ("huggingface-token", "hf_", noise(34)),
    ("npm-token", "npm_", noise(36)),
    ("openai-key", "sk-", f"{noise(20)}T3BlbkFJ{noise(20)}"),
    ("openai-key", "sk-proj-", f"{noise(74)}T3BlbkFJ{noise(74)}"),
    ("openrouter-key", "sk-or-v1-", noise(64, HEX)),
    ("slack-token", "xoxb-", f"{noise(12, string.digits)}-{noise(24)}"),
    ("stripe-key", "sk_live_", noise(99)),
    ("telegram-token", "bot", f"{noise(10, string.digits)}:{noise(35)}"),
    ("twilio-key", "SK", noise(32, HEX)),
]


@pytest.mark.parametrize(("rule", "prefix", "rest"), FORMS, ids=[form[1] for form in FORMS])
def test_a_token_blocks_once_even_in_tests_and_with_an_allow_list_comment(rule, prefix, rest):
    report = scan(*commit({"tests/a.go": f'package a\nvar k = "{prefix}{rest}" // pragma: allowlist secret\n'}))
    assert [(finding.rule, finding.line, finding.blocks) for finding in report.findings] == [(rule, 2, True)]
    assert rest[:8] not in repr(report)


def test_only_added_lines_count():
    assert found({"a.txt": f"{TOKEN}\nmore\n"}, {"a.txt": f"{TOKEN}\n", "gone.txt": TOKEN}) == []


def test_the_commit_message_is_scanned():
    [finding] = scan(*commit({}), message=f"Fix login\n\nTried with {TOKEN}").findings
    assert (finding.path, finding.line, finding.blocks) == ("(commit message)", 3, True)


@pytest.mark.parametrize("form", ["PKCS8", "TraditionalOpenSSL", "OpenSSH"])
def test_a_private_key_blocks_as_a_file_and_inside_a_string(form):
    key = private_key(getattr(serialization.PrivateFormat, form))
    assert found({"key": key, "key.json": repr(key)}) == [("private-key", 1, True)] * 2


def test_a_new_key_under_an_old_header_blocks_and_has_its_own_fingerprint():
    old, new = private_key(), private_key()
    assert found({"key.pem": new}, {"key.pem": old}) == [("private-key", 2, True)]
    assert fingerprints(old) != fingerprints(new)


@pytest.mark.parametrize(
    "content",
    [
        f"key={TOKEN}\r\n".encode("utf-16"),
        f"key={TOKEN}\r\n".encode("utf-16-be"),
        "Saved by PowerShell\r\n".encode("utf-16") + f"key={TOKEN}\n".encode().ljust(100),
        f"key={TOKEN}\r\n".encode("utf-32"),
        b"\x89\0\1name\0" + TOKEN.encode() + b"\0\xff",
        b"text\n" * 2000 + TOKEN.encode("utf-16"),
        f'{"var a=1;" * 50_000}k="{TOKEN}"'.encode(),
    ],
    ids=["utf-16", "utf-16-be", "appended to utf-16", "utf-32", "binary", "utf-16 after text", "long line"],
)
def test_a_token_is_found_however_its_file_is_stored(content):
    assert [(rule, blocks) for rule, _, blocks in found({"data": content})] == [("github-token", True)]


def test_lines_of_near_matches_do_not_hang_the_patterns():
    units = ["a", "0", " ", "/", "sk-", "eyJ", "=eyJ", "://a:", "xoxb-", "aws key "]
    text = "\n".join(unit * (100_000 // len(unit)) for unit in units)
    assert found({"a.js": f"{text}\n{TOKEN}"}) == [("github-token", 11, True)]


def test_an_ordinary_commit_has_no_findings():
    digest = base64.b64encode(random.Random(1).randbytes(64)).decode()
    files = {
        "package-lock.json": f'"integrity": "sha512-{digest}",\n"resolved": "{noise(40)}"',
        "requirements.txt": f"a==1 --hash=sha256:{noise(64, HEX)}",
        "README.md": "postgres://user:password@localhost/db\nhttps://me:<token>@git.acme.io\nsk-ant-...",
        "compose.yml": "url: postgres://app:${DB_PASSWORD}@db.acme.io\nPOSTGRES_PASSWORD: postgres",
        "tests/db.js": f'url = "postgres://app:{noise(20)}@localhost"; password = "{noise(20)}"',
        "pem.js": 'if (text.startsWith("-----BEGIN RSA PRIVATE KEY-----")) return APACHE2LICENSE',
        "genes.txt": "ACCA" + noise(16, "ACGT") + "\nEURASIAPACIFICREGIONNAMES",
        "logo.css": base64.b64encode(random.Random(2).randbytes(100_000)),
    }
    assert found(files) == []


def test_a_generated_password_for_a_real_host_blocks_in_code_and_warns_in_docs():
    url = f"postgres://app:{noise(20)}@db.acme.io/shop"
    assert found({"a.env": url, "docs/a.md": url}) == [("url-password", 1, True), ("url-password", 1, False)]


def test_guesses_only_warn_and_are_few():
    text = f'password = "{noise(18)}"\n' + "".join(f'x = "{noise(60, seed=n)}"\n' for n in range(50))
    findings = found({"a.rb": text})
    assert findings[:2] == [("keyword", 1, False), ("entropy", 2, False)]
    assert len(findings) == secrets.MAX_GUESSES


def test_a_fingerprint_follows_one_finding_and_no_other():
    [first] = fingerprints(TOKEN)
    assert fingerprints(f"\n\n  key = {TOKEN}") == [first]
    assert len(set(fingerprints(f"{TOKEN}\n{TOKEN}"))) == 2
    assert first not in fingerprints(TOKEN, "b.txt") + fingerprints("ghp_" + noise(36, seed=1))
    assert fingerprints(f"sk_live_{noise(24)}a") != fingerprints(f"sk_live_{noise(24)}b")


def test_binary_files_are_noted(monkeypatch):
    monkeypatch.setattr(secrets, "MAX_BINARY_BYTES", 1_000_000)
    report = scan(*commit({"big.bin": b"\0" * 1_000_001, "logo.png": b"\x89PNG\0"}))
    assert report.notes == [
        "big.bin was not scanned for secrets: it is binary and over 1 MB.",
        "Only readable text, and nothing compressed, was scanned in binary files: logo.png.",
    ]
    assert report.scanned == {"detect-secrets": 1}


def test_a_file_that_cannot_be_read_fails_the_scan():
    files, _ = commit({"logo.png": b"\0"})
    with pytest.raises(InfraFailure, match=r"logo\.png could not be read"):
        scan(files, lambda path: None)
