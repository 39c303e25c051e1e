"""The layers, the model and its search, written once over either set of ops."""
