"""What a user can set: options, pyproject.toml and baselines."""
