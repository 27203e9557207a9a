"""What one run does: plan each asset, compute what is due, judge it, and publish. Nothing here needs Dagster."""
