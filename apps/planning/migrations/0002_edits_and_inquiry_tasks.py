from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0004_failures_sent_back"),
        ("planning", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="inquiry",
            name="tasks",
            field=models.ManyToManyField(
                help_text="Those that were made from it.", related_name="inquiries", to="delivery.task"
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="edits",
            field=models.JSONField(
                db_default={}, default=dict, help_text="The statements that people put in (true) or took out (false)."
            ),
        ),
        migrations.AddField(
            model_name="story",
            name="edits",
            field=models.JSONField(
                db_default={}, default=dict, help_text="The statements that people put in (true) or took out (false)."
            ),
        ),
    ]
