from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0002_round_title_and_reply"),
    ]

    operations = [
        migrations.AlterField(
            model_name="deliverysettings",
            name="max_steps",
            field=models.PositiveIntegerField(default=250),
        ),
    ]
