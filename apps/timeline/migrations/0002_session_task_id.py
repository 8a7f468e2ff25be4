from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("timeline", "0001_initial"), ("delivery", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="session",
            name="task_id",
            field=models.BigIntegerField(
                help_text="For the apps below tasks, which cannot follow the relation.", null=True
            ),
        ),
        migrations.RunSQL(
            "UPDATE timeline_session SET task_id = task.id FROM delivery_task AS task"
            " WHERE task.session_id = timeline_session.id",
            migrations.RunSQL.noop,
        ),
    ]
