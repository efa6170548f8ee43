"""Where a run lives: a folder or S3, with its checkpoints and logs."""
