"""The three protocols as the scripted model speaks them: what each streams, and how it reads and checks a request."""
