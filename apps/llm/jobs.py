from apps.core.schedule import JobKind, reconciler
from apps.llm import listings, metering, topups

JobKind(listings.JOB, "agents", listings.refresh_later)

reconciler(metering.settle_abandoned)
reconciler(topups.withdraw_needless_cards)
