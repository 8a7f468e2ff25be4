"""A MkDocs hook that adds the repository's top-level pages to the site, so that their links are checked too.

Links are written to work in the repository, where these pages stand one folder above the manual.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

# MkDocs would take a README for the home page.
ON_THE_SITE = {"README.md": "overview.md"} | {name: name for name in ("CONTRIBUTING.md", "CHANGELOG.md", "LICENSE")}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root = Path(config.config_file_path).parent
    for name, address in ON_THE_SITE.items():
        files.append(File.generated(config, address, abs_src_path=str(root / name)))
    return files


def on_page_markdown(markdown: str, page: Page, **unused: object) -> str:
    if page.file.src_uri in ON_THE_SITE.values():
        return markdown.replace("](docs/", "](")
    return re.sub(r"\]\(\.\./((?:\.\./)*(?:CONTRIBUTING|CHANGELOG)\.md)", r"](\1", markdown)
