from apps.core.leases import JobKind
from apps.core.schedule import reconciler
from apps.llm.calling import metering
from apps.llm.providers import listings
from apps.llm.spending import topups

JobKind(listings.JOB, "agents", listings.refresh_later)

reconciler(metering.settle_abandoned)
reconciler(topups.withdraw_needless_cards)
