"""What one run does: plan each asset, compute what is due, judge it, and publish. It needs no Dagster."""
