"""The README's figures: default settings, on material that nothing was trained or tuned on, beside the peers."""
