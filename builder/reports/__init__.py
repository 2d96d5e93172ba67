"""From stored episodes to a leaderboard, explanations and exports. `report.report` is the way in."""
