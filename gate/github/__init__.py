"""The edge with GitHub: the event, the API, its artifacts and the comment."""
