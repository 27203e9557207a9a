"""All that touches Dagster: specs, partitions, the step, its events, the instance, and launching."""
