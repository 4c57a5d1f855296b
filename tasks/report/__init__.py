"""The static site of `venet report`, whose pages `venet review` serves too."""
