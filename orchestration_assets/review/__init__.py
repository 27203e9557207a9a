"""The part of review that needs to know how tasks read their inputs. It does not import Dagster."""
