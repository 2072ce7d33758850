"""The public functions: signatures, documentation and validation."""
