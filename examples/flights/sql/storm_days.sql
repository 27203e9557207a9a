SELECT date, origin, count(*) AS flights, count(*) FILTER (dep_time IS NULL) AS cancelled
FROM flights
GROUP BY ALL
ORDER BY origin
