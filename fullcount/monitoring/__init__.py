"""How people learn what is wrong: `status`, alerts and the watchdog."""
