"""One adapter for each framework. Each imports its framework only when it is used."""
