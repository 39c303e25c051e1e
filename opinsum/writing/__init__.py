"""A subject's consensus to one sentence."""
