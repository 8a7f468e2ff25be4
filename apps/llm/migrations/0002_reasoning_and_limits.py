from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

EFFORTS = [("low", "Low"), ("medium", "Medium"), ("high", "High"), ("max", "Max")]
NAME_EDITED_FIGURES = """
UPDATE llm_model SET edited = ARRAY(
    SELECT name FROM unnest(
        ARRAY['cached_price', 'context_tokens', 'input_price', 'output_price', 'sees_images', 'uses_tools']
    ) AS name WHERE to_jsonb(llm_model) ->> name IS NOT NULL
) WHERE was_edited
"""


class Migration(migrations.Migration):
    dependencies = [("llm", "0001_initial")]

    operations = [
        migrations.AddField("assignment", "effort", models.CharField(blank=True, choices=EFFORTS, max_length=10)),
        migrations.AddField(
            "provider", "listed_at", models.DateTimeField(help_text="When it last gave its list of models.", null=True)
        ),
        migrations.AddField("model", "reasons", models.BooleanField(null=True)),
        migrations.AddField(
            "model",
            "thinking_types",
            ArrayField(models.TextField(), help_text="Of Anthropic's `adaptive` and `enabled`.", null=True),
        ),
        migrations.AddField(
            "model",
            "efforts",
            ArrayField(models.TextField(), help_text="The levels that it takes, in the provider's words.", null=True),
        ),
        migrations.AddField(
            "model", "listed", models.BooleanField(default=False, help_text="The provider's last list had this name.")
        ),
        migrations.RenameField("model", "edited", "was_edited"),
        migrations.AddField(
            "model",
            "edited",
            ArrayField(models.TextField(), default=list, help_text="The figures that a person set, which stay."),
        ),
        migrations.RunSQL(NAME_EDITED_FIGURES, "UPDATE llm_model SET was_edited = edited <> '{}'"),
        migrations.RemoveField("model", "was_edited"),
        migrations.AlterField("budget", "task", models.PositiveBigIntegerField(default=10_000_000, null=True)),
        migrations.AlterField("budget", "day", models.PositiveBigIntegerField(default=100_000_000, null=True)),
    ]
