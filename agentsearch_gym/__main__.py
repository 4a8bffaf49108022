"""`python -m agentsearch_gym` is the `agentsearch` command."""

from agentsearch_gym.cli import main

if __name__ == "__main__":
    main()
