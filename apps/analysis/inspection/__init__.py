"""What can be told about a project or a change by reading it. Nothing here runs it or touches the database."""
