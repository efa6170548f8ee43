"""Records, settings, storage, data sets and the checkers. Imports neither Ray nor PyTorch."""
