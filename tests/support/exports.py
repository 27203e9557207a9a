"""Rows that are hard to keep exactly, and what `reconcile` finds."""

import dagster as dg

from orchestration_assets import build_definitions

AWKWARD = """
SELECT * FROM (VALUES
    ('', 9223372036854775807, 0.1::DOUBLE + 0.2::DOUBLE, 12345.678::DECIMAL(18, 3), true, DATE '1899-12-31',
        TIMESTAMPTZ '2025-10-26 00:30:00.000001+00', TIMESTAMP '2025-01-01 10:00:00'),
    ('a,"b"\n\\.\n é😀 %s _x000D_ ', -1, -1e300, -0.001, false, DATE '9999-12-31',
        TIMESTAMPTZ '2025-06-01 12:00:00+00', NULL),
    ('007', 0, 5, 0, NULL, DATE '2025-03-01', NULL, TIMESTAMP '2025-01-01 00:00:00'),
    ('<r>x</r>', 0, 5, 0, NULL, NULL, NULL, NULL),
    ('\\.', 0, 5, 0, NULL, NULL, NULL, NULL),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
) AS t("the ""text"" (%)", "Big", "order", amount, flag, day, instant, wall)
"""


def found(project):
    return {finding["kind"]: finding["message"] for finding in project.json("reconcile")}


def tick(project, asset):
    definitions = build_definitions(project.root)
    context = dg.build_sensor_context(dg.DagsterInstance.ephemeral(), definitions=definitions)
    return definitions.resolve_sensor_def(f"scratch_compare_{asset}").evaluate_tick(context)
