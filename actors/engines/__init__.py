"""Rollout engines, behind one small interface. Each is used from one thread, and imports no Ray."""
