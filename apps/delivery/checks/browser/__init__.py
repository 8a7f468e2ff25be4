"""Loading a project's pages in Chromium, inside the sandbox."""
