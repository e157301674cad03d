"""Every report's sentences, written for a developer who knows no statistics."""
