"""The `kolibri:` source, and a Kolibri content folder."""
