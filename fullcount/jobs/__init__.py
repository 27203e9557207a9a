"""Batch jobs that run outside a worker: submit one, follow it, and choose the next step from its error."""
