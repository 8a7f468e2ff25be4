"""The program that takes commands inside a sandbox. It runs on the standard library alone.

When contained it is process 1, so no command can kill it, and every process ends when it does. Each sandbox pays for
what it imports, so it does without pathlib, typing and dataclasses.
"""
