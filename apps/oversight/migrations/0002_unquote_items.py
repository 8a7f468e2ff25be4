"""Gives audit items that were stored in git's quoting their real names, so that the next scan finds them again."""

import codecs
import re
from typing import Any

from django.db import migrations

QUOTED = re.compile(r'"((?:[^"\\]|\\[0-3][0-7]{2})+)"(:\d+:.*)?')


def unquote(apps: Any, schema_editor: Any) -> None:
    items = apps.get_model("oversight", "Item").objects
    for item in items.filter(name__regex=r'^".*\\[23]', found=True).exclude(audit__command="").order_by("pk"):
        if found := QUOTED.fullmatch(item.name):
            name = codecs.escape_decode(found[1].encode())[0].decode(errors="backslashreplace")
            if "\0" not in name and not items.filter(audit=item.audit_id, name=name).exists():
                items.filter(pk=item.pk).update(name=name)


class Migration(migrations.Migration):
    dependencies = [("oversight", "0001_initial")]
    operations = [migrations.RunPython(unquote, migrations.RunPython.noop)]
