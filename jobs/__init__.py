"""What users run: the command line, recipes, and the training and evaluation loops."""
