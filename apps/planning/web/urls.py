from django.urls import path

from apps.planning.web.pages import architecture, backlog, brief, editors, inquiry, team

urlpatterns = [
    path("projects/<int:pk>/briefs/", brief.listed, name="briefs"),
    path("projects/<int:pk>/briefs/new/", brief.submit, name="brief-new"),
    path("briefs/<int:pk>/", brief.page, name="brief"),
    path("briefs/<int:pk>/ready/", brief.ready, name="brief-ready"),
    path("briefs/<int:pk>/batch/", brief.run_as_batch, name="brief-batch"),
    path("briefs/<int:pk>/discard/", brief.discard, name="brief-discard"),
    path("briefs/<int:pk>/retry/", brief.retry, name="brief-retry"),
    path("projects/<int:pk>/backlog/", backlog.page, name="backlog"),
    path("projects/<int:pk>/backlog/promote/", backlog.promote, name="stories-promote"),
    path("projects/<int:pk>/rules/new/", editors.new_rule, name="rule-new"),
    path("rules/<int:pk>/", editors.rule, name="rule-edit"),
    path("rules/<int:pk>/remove/", editors.remove_rule, name="rule-remove"),
    path("stories/<int:pk>/", editors.story, name="story-edit"),
    path("stories/<int:pk>/remove/", editors.remove_story, name="story-remove"),
    path("stories/<int:pk>/return/", backlog.send_back, name="story-return"),
    path("planned-tasks/<int:pk>/", editors.task, name="planned-task-edit"),
    path("projects/<int:pk>/architecture/", architecture.page, name="architecture"),
    path("agents/<int:pk>/rearm/", team.rearm, name="agent-rearm"),
    path("projects/<int:pk>/inquiries/new/", inquiry.ask, name="inquiry-new"),
    path("inquiries/<int:pk>/", inquiry.page, name="inquiry"),
    path("inquiries/<int:pk>/task/", inquiry.make_task, name="inquiry-task"),
]
