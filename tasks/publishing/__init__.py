"""The stages `check`, `publish` and `vacuum`."""
