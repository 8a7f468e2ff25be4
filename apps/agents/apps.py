from django.apps import AppConfig
from django.db.models.signals import post_migrate

from apps.agents.tools import readonly_db_role


class AgentsConfig(AppConfig):
    name = "apps.agents"

    def ready(self) -> None:
        post_migrate.connect(readonly_db_role.provide, self)
