from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("llm", "0002_reasoning_and_limits")]

    operations = [
        migrations.AddField(
            "meter", "estimated", models.BooleanField(db_default=False, help_text="`used` has an estimate in it.")
        ),
    ]
