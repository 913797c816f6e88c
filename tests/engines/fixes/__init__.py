"""Tables and queries on which to try `check --fix`."""
