"""The kinds of provider that Brabo knows. Each is a row of data over one of three protocols."""

import re
from dataclasses import dataclass
from typing import Literal

Protocol = Literal["openai", "anthropic", "responses"]
"""`openai` is chat completions."""
_OPENAI = re.compile(r"https://([a-z]{2}\.)?api\.openai\.com/")


@dataclass(frozen=True)
class Vendor:
    title: str
    url: str
    protocol: Protocol = "openai"
    catalogue: str = ""
    """Its id in genai-prices."""
    needs_key: bool = True
    """At its usual address. A server at another may need none."""
    sees_images: bool = False
    """Assumed of a model at the usual address when its listing does not say."""
    context_tokens: int = 128_000
    """Assumed when neither the listing nor the catalogue says."""
    max_request_bytes: int = 8_000_000
    output_tokens: int | None = None
    """Asked for where the protocol demands a figure, or the default is too short to write a file."""
    terse_models: str = ""
    """How the names begin of the models that need `output_tokens`, if not all do."""

    def protocol_at(self, url: str) -> Protocol:
        """The protocol for an address.

        OpenAI's models take tools only over Responses, and its copies have only chat.
        """
        return "responses" if self.protocol == "openai" and _OPENAI.match(url) else self.protocol


VENDORS = {
    "anthropic": Vendor(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "anthropic",
        catalogue="anthropic",
        sees_images=True,
        context_tokens=200_000,
        max_request_bytes=30_000_000,
        output_tokens=16_000,
    ),
    "openai": Vendor(
        "OpenAI", "https://api.openai.com/v1", catalogue="openai", sees_images=True, max_request_bytes=30_000_000
    ),
    "gemini": Vendor(
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        catalogue="google",
        sees_images=True,
        max_request_bytes=19_000_000,
    ),
    "openrouter": Vendor("OpenRouter", "https://openrouter.ai/api/v1", catalogue="openrouter"),
    "ollama": Vendor("Ollama", "http://127.0.0.1:11434/v1", needs_key=False, context_tokens=32_000),
    "deepseek": Vendor(
        "DeepSeek",
        "https://api.deepseek.com/v1",
        catalogue="deepseek",
        output_tokens=8192,
        terse_models="deepseek-chat",
    ),
    "groq": Vendor("Groq", "https://api.groq.com/openai/v1", catalogue="groq", max_request_bytes=4_000_000),
    "together": Vendor("Together", "https://api.together.xyz/v1", catalogue="together", output_tokens=8192),
    "deepinfra": Vendor("DeepInfra", "https://api.deepinfra.com/v1/openai"),
    "nvidia": Vendor("NVIDIA NIM", "https://integrate.api.nvidia.com/v1", output_tokens=8192),
    "responses": Vendor("A Responses server (Azure, Bedrock)", "", "responses", catalogue="openai", needs_key=False),
    "compatible": Vendor("Another OpenAI-compatible server", "", needs_key=False),
}
