SELECT _partition::DATE AS date, slice_value AS origin, value AS "AUC"
FROM flight_delay_monitor
WHERE metric = 'auc' AND slice_column = 'origin'
ORDER BY ALL
