"""The commands of `venet`. Each imports what it needs when it runs, so that help and `venet sql` start at once."""
