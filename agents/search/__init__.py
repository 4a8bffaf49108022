"""What the real-time agents share. `agentsearch_gym.agents.toolkit` is its public face."""
