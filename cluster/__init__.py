"""Starting and joining Ray, placement, spot notices and metrics."""
