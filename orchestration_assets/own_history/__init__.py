"""The checks against history, for an asset of a team's own. They need no project file, and store no rows."""
