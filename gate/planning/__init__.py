"""How the gate would behave at another size: from assumptions, or from a pilot."""
