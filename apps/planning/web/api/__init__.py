"""The API of briefs, the backlog, the architecture, the team and questions about the code."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from apps.planning.web.api import architecture, backlog, briefs, inquiries

router = SimpleRouter(use_regex_path=False)
router.register("briefs", briefs.Briefs, "brief")
router.register("rules", backlog.Rules, "rule")
router.register("stories", backlog.Stories, "story")
router.register("planned-tasks", backlog.PlannedTasks, "planned-task")
router.register("inquiries", inquiries.Inquiries, "inquiry")

urlpatterns = [
    path("projects/<int:pk>/briefs/", briefs.ProjectBriefs.as_view(), name="project-briefs"),
    path("projects/<int:pk>/rules/", backlog.ProjectRules.as_view(), name="project-rules"),
    path("projects/<int:pk>/stories/", backlog.ProjectStories.as_view(), name="project-stories"),
    path("projects/<int:pk>/stories/promote/", backlog.Promote.as_view(), name="promote"),
    path("projects/<int:pk>/coverage/", backlog.Coverage.as_view(), name="coverage"),
    path("projects/<int:pk>/architecture/", architecture.ProjectArchitecture.as_view(), name="architecture"),
    path("projects/<int:pk>/adrs/", architecture.Adrs.as_view(), name="adrs"),
    path("projects/<int:pk>/plans/", architecture.Plans.as_view(), name="plans"),
    path("projects/<int:pk>/agents/", architecture.Team.as_view(), name="team"),
    path("agents/<int:pk>/rearm/", architecture.Rearm.as_view(), name="rearm"),
    path("projects/<int:pk>/inquiries/", inquiries.ProjectInquiries.as_view(), name="project-inquiries"),
    *router.urls,
]
