"""The learning aids: the features and the shaped reward that `with_aids` and `make_sb3_env` give an environment."""
