SELECT
    coalesce(slice_value, 'All') AS "Airport",
    any_value(row_count) AS "Flights",
    any_value(value) FILTER (metric = 'auc') AS "AUC",
    any_value(value) FILTER (metric = 'brier') AS "Brier score",
    any_value(value) FILTER (metric = 'baseline_brier') AS "Baseline's Brier score"
FROM flight_delay_evaluation
GROUP BY 1
ORDER BY 1
