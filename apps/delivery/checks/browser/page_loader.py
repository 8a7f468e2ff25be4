"""Has the driver load pages in a sandbox, and reads what it leaves there as anything else from a sandbox: warily."""

import json
import secrets
import shlex
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Annotated, Literal

from PIL import Image
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from apps.core.failures import InfraFailure
from apps.core.leases import Lease
from apps.core.text import one_line, storable
from apps.delivery.checks.browser import driver
from apps.delivery.models.checks import Look, Shot
from apps.sandbox import toolchains
from apps.sandbox.egress import trusted_commands
from apps.sandbox.interface import MAX_SECONDS, Sandbox
from apps.timeline.pictures import picture_of

MOST_PAGES = 12
REPORT_BYTES, PICTURE_BYTES = 2_000_000, 8_000_000
Text = Annotated[str, AfterValidator(storable)]


class _Page(BaseModel):
    characters: int = Field(ge=0, lt=2**31)
    errors: list[Text]
    failed_requests: list[Text]


class _Report(BaseModel):
    outcome: Literal["seen", "no_server", "no_browser"]
    problem: Text = ""
    output: Text = ""
    pages: list[_Page] = []


@dataclass(frozen=True)
class Sight:
    outcome: str
    problem: str = ""
    output: str = ""
    shots: list[Shot] = field(default_factory=list)
    """Not saved, and of no look yet."""


def see(
    box: Sandbox, lease: Lease, command: str, port: int | None, pages: list[str], *, may_be_running: bool = False
) -> Sight:
    """Loads the pages. With `may_be_running`, a server already on the port is used. Raises `Wait` for a new host."""
    folder = f'"$TMPDIR"/brabo-look-{secrets.token_hex(4)}'
    order = {"command": command, "port": port, "pages": pages, "may_be_running": may_be_running}
    for name, content in {"look.py": Path(driver.__file__).read_text(), "order.json": json.dumps(order)}.items():
        placed = box.exchange(f"mkdir -p {folder} && cat > {folder}/{name}", stdin=content.encode(), limit=0)
        if placed.exit_code != 0:
            raise InfraFailure(f"The sandbox's temporary folder cannot be written to: {one_line(placed.stderr, 300)}")
    done = trusted_commands.run(
        box, f"{shlex.quote(str(toolchains.PYTHON))} -I -S {folder}/look.py", lease, seconds=MAX_SECONDS
    )
    try:
        # As a command's output, in which the project's secrets are masked.
        report = _Report.model_validate_json(box.run(f"cat {folder}/report.json", limit=REPORT_BYTES).output)
    except ValidationError:
        return Sight(Look.Outcome.NO_SERVER, "The look was cut short before it had seen the pages.", done.output)
    shots = [
        _shot(path, page, box.exchange(f"cat {folder}/{at}.png", limit=PICTURE_BYTES).stdout)
        for at, (path, page) in enumerate(zip(pages, report.pages, strict=False))
    ]
    box.exchange(f"rm -rf {folder}", limit=0)
    return Sight(report.outcome, report.problem, report.output, shots)


def _shot(path: str, page: _Page, content: bytes) -> Shot:
    if not (picture := picture_of(content)):
        return Shot(path=path, blank=True, **dict(page))
    with Image.open(BytesIO(picture.data)) as image:
        blank = image.getcolors(1) is not None
    return Shot(path=path, picture=picture.data, picture_type=picture.media_type, blank=blank, **dict(page))
