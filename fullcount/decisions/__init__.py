"""What people decide about partitions: to accept, skip, retract or restore one."""
