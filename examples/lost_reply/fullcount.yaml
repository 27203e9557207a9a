name: lost_reply

feeds:
  trips:
    description: A few made-up trips.
    files: "inbox/trips_{date:%Y-%m-%d}.csv"
    every: day
    end: 2025-03-04
    columns: {city: text, km: float, minutes: float}

models:
  trip_time:
    input: trips
    features: [km]
    target: minutes
    slices: [city]
    train: {python: model.py:train, window: 1}
    evaluate: {python: model.py:evaluate, window: 1}
    params: {alpha: 9}
    release:
      gates:
        close_enough: {metric: error, at_most: 5}
        no_worse: {metric: error, against: champion, at_most: 0}
