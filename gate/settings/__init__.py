"""Each setting, defined once. Defaults, the policy file and flags become one policy."""
