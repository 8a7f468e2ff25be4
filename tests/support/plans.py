"""What scripted planners record for the sample project: two stories in two modules."""

from tests.support.model import Reply, call, together

OVER = Reply(text="Over to you.")
MARKS = {
    "record_brief": "creative",
    "record_stories": "product_owner",
    "record_modules": "architect",
    "propose_plan": "dev_lead",
}


def story(title, tasks, rules=(1,), **more):
    tasks = [{"title": task} if isinstance(task, str) else task for task in tasks]
    return {"epic": "Tracking", "title": title, "criteria": [f"{title} works."], "rules": rules, "tasks": tasks, **more}


def module(name, *depends_on):
    return {"name": name, "description": f"The {name} part.", "depends_on": depends_on}


def plan(at_once=2, staffing=({"module": "api"}, {"module": "web"}), **more):
    return call("propose_plan", reasons="The API comes first.", staffing=staffing, at_once=at_once, **more)


BRIEF = call("record_brief", title="Parcel tracking", summary="Customers see where a parcel is.")
RULES = call("record_rules", rules=[{"title": "Codes are unique", "text": "No reuse."}, {"title": "Status is public"}])
STORIES = call(
    "record_stories",
    stories=[
        story("Issue a code", ["Generate codes"], functional=["A code has ten digits."]),
        story("Look a parcel up", [{"title": "Show the status", "after": ["Generate codes"]}], rules=["R2"]),
    ],
)
MODULES = call("record_modules", modules=[module("api"), module("web", "api")])
ASSIGN = call("assign_modules", stories=[{"story": 1, "modules": ["api"]}, {"story": "S2", "modules": ["web"]}])
PLAN = {
    "creative": [together(BRIEF, RULES), OVER],
    "product_owner": [STORIES, OVER],
    "architect": [together(MODULES, ASSIGN), OVER],
    "dev_lead": [plan(), OVER],
}


class Planners:
    """A scripted model's `respond`. Dev and QA requests go to `scripts`, and wait at a question if it has none."""

    def __init__(self, scripts):
        self.scripts, self.replies, self.requests = scripts, {}, []

    def set(self, **replies):
        self.replies.update({role: list(given) for role, given in replies.items()})

    def keep(self):
        """What a stored state holds of it."""
        return {role: [*left] for role, left in self.replies.items()}, [*self.requests]

    def resume(self, kept):
        self.set(**kept[0])
        self.requests[:] = kept[1]

    def seen(self, role):
        return [seen for asked, seen in self.requests if asked == role]

    def __call__(self, seen):
        role = next((role for tool, role in MARKS.items() if tool in seen.tools), "analyst")
        if "report_done" in seen.tools or "emit_qa_verdict" in seen.tools:
            title = seen.messages[1]["content"].partition("\n")[0].removeprefix("# Task: ")
            if title not in self.scripts.replies:
                self.scripts.set(title, [call("ask_person", questions=[{"question": "Go?", "recommended": "Yes"}])])
            return self.scripts(seen)
        self.requests.append((role, seen))
        left = self.replies[role]
        return left.pop(0) if len(left) > 1 else left[0]
