"""The three protocols that providers speak, and the HTTP under them. Nothing here touches the database."""
