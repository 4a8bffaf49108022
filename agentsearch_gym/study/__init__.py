"""Studies: many runs from one file, stored as they finish, and reported."""
