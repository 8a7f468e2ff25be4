"""What a tool declares, and the tools that several roles share."""
