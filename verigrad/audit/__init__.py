"""What references and scripted cheats earn on a recipe's own tasks and reward. It needs checkers, and no model."""

from verigrad.audit.findings import Audit
from verigrad.audit.run import audit
from verigrad.audit.table import audit_tables

__all__ = ["Audit", "audit", "audit_tables"]
