-- Every feature was known an hour before the scheduled departure, so the model cannot peek.
WITH departures AS (
    SELECT origin, date_trunc('hour', time_hour + to_minutes(minute + dep_delay)) AS left_in, avg(dep_delay) AS delay
    FROM flights
    WHERE dep_delay IS NOT NULL
    GROUP BY ALL
)
SELECT
    f.date, f.origin, f.carrier, a.name AS airline, f.hour, isodow(f.date) AS weekday, f.distance,
    w.wind_speed, w.precip, w.visib, w.humid,
    d.delay AS recent_delay,
    f.arr_delay > 15 AS late
FROM flights AS f
JOIN airlines AS a USING (carrier)
LEFT JOIN weather AS w ON w.origin = f.origin AND w.time_hour = f.time_hour - INTERVAL 2 HOURS
LEFT JOIN departures AS d ON d.origin = f.origin AND d.left_in = f.time_hour - INTERVAL 2 HOURS
WHERE f.arr_delay IS NOT NULL
ORDER BY f.time_hour, f.carrier, f.flight, f.origin
