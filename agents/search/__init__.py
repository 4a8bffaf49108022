"""The parts that agents are built from. `agentsearch_gym.agents.toolkit` exports those that are public."""
