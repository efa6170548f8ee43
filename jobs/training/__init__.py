"""The training job: its stages, and the state and actors that they share."""
