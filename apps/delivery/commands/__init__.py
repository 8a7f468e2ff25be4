"""What a person does with a task or a branch. Pages, the API and the terminal all come here."""
