"""The one protocol for every change to an outside system: record the intent, call, and settle doubt by looking."""
