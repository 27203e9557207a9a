name: flights
timezone: America/New_York
owner: team:analytics

feeds:
  flights:
    description: Each flight that was scheduled to leave New York that day.
    files: "inbox/flights_{date:%Y-%m-%d}.csv"
    every: day
    end: 2013-05-24
    columns:
      date: date
      carrier: {type: text, nullable: false}
      flight: {type: integer, nullable: false}
      tailnum: text
      origin: {type: text, values: [EWR, JFK, LGA]}
      dest: text
      distance: {type: integer, min: 1}
      time_hour: {type: timestamp, description: The hour of the scheduled departure.}
      hour: {type: integer, min: 0, max: 23}
      minute: {type: integer, min: 0, max: 59}
      sched_dep_time: integer
      sched_arr_time: integer
      dep_time: integer
      arr_time: integer
      dep_delay: integer
      arr_delay: {type: integer, description: Minutes late. Empty if cancelled or diverted.}
      air_time: integer
    key: [carrier, flight, origin, sched_dep_time]
    date_column: date
    segments: [origin]
    fresh_by: {delay: 7h, when_late: banner}

  weather:
    description: Hourly observations at the three airports.
    files: "inbox/weather_{date:%Y-%m-%d}.csv"
    every: day
    end: 2013-05-24
    schema: schemas.py:Weather
    key: [origin, time_hour]
    date_column: date
    fresh_by: {delay: 7h, when_late: banner}

  airlines:
    description: The name behind each carrier code.
    files: inbox/airlines.csv
    columns:
      carrier: text
      name: {type: text, nullable: false}
    key: [carrier]

datasets:
  flight_features:
    description: What was known of each flight before it left, and whether it then arrived late.
    sql: sql/flight_features.sql
    inputs: [flights, weather, airlines]
    rows: {of: flights, at_least: 60%, at_most: 1}  # cancelled flights drop out, and no join may add any
    columns:
      late: {type: boolean, nullable: false}

  weekly_punctuality:
    description: The share of late arrivals at each airport over the last seven days.
    python: steps.py:weekly_punctuality
    inputs: [{asset: flight_features, window: 7}]
    key: [origin]

  storm_days:
    description: Cancellations by airport, for days with heavy rain only.
    sql: sql/storm_days.sql
    inputs: [flights]
    when: {if: "max(weather.precip) >= 0.2", else: skip, unknown: fail}

models:
  flight_delay:
    description: Will this flight arrive more than 15 minutes late?
    input: flight_features
    features: [origin, carrier, hour, weekday, distance, wind_speed, precip, visib, humid, recent_delay]
    target: late
    train: {python: model.py:train, window: 63}
    evaluate: {python: model.py:evaluate, window: 21}
    slices: [origin]
    min_rows: 1000
    release:
      predict: predict_proba
      gates:
        beats_baseline: {metric: skill, at_least: 0.01}
        ranks_everywhere: {metric: auc, at_least: 0.6, each: origin, min_rows: 500}
        no_worse: {metric: auc, against: champion, at_least: -0.005}
        answers_in_time: {latency_ms: 1000}
      monitor:
        window: 7
        checks:
          still_ranks: {metric: auc, at_least: 0.55, each: origin, min_rows: 500}

reports:
  punctuality:
    title: Late arrivals from New York
    description: Flights that left Newark, JFK and LaGuardia in the spring of 2013.
    inputs: [flights, weekly_punctuality, flight_features, flight_delay_evaluation, flight_delay_monitor, storm_days]
    queries:
      daily: SELECT date, count(*) AS flights FROM flights GROUP BY date ORDER BY date
      weekly: SELECT date, origin, 100 * late_share AS "% late" FROM weekly_punctuality ORDER BY date, origin
      airlines: sql/airlines.sql
      scores: sql/scores.sql
      monitored: sql/monitored.sql
      storms: SELECT date, sum(flights) AS flights, sum(cancelled) AS cancelled FROM storm_days GROUP BY date ORDER BY date
    template: templates/punctuality.html.j2
    wait_for: {file: inbox/quarter.closed, timeout: 2d, escalate_to: team:analytics}
