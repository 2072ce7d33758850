"""The gradient rules, each written once for all libraries. Their operands are validated."""
