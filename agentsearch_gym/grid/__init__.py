"""The grid world: maps, moves, exact costs, sensing, shortest paths, generators and files."""
