"""Working while nobody is there to answer."""
