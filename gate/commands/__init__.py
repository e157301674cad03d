"""The Python interface, which the command and the action also call: files in, reports out."""
