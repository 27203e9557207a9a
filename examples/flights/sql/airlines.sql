SELECT airline, 100 * avg(late::INTEGER) AS "% late"
FROM flight_features
GROUP BY airline
HAVING count(*) >= 1000
ORDER BY 2
