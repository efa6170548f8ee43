"""Compares what two modules do, as graphs of states. Nothing here needs TLC."""
