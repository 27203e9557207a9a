"""The model registry: what fullcount needs of one, and MLflow as one."""
