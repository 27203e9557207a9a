"""Deadlines that belong to data: what is owed, what is late, and what that means downstream."""
