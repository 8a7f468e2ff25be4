"""How policy reads commands and paths. Nothing here runs a command or touches a file."""
