"""Sources: where courses come from. Each kind gives a `Listing`, and `dispatch` picks the kind."""
