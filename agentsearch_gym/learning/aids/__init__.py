"""The wrappers that give an environment the learning aids, whose rules are in `envs.aids`."""
