from apps.core import leases
from apps.projects import holds

leases.PRECONDITIONS.append(holds.hold)
