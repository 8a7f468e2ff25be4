"""Joining and leaving a workspace. It stands high because each change is recorded, and a leaver's profile goes."""
