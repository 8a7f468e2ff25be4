"""Every check, one to a file. A file that is added here is found by itself."""
