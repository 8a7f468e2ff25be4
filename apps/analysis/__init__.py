"""What can be told by reading trees, diffs and reports. It has no rows."""
