"""How large an eval must be, how much it moves by itself, and what one run scores."""
