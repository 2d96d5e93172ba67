"""The app's pages. Importing a module listed here registers its routes.

The server imports them all before it answers, so they import torch, scipy and openai only inside functions.
"""

PAGES = (
    "builder.web.pages.projects",
    "builder.web.pages.canvas",
    "builder.web.project_api",
    "builder.web.pages.models",
    "builder.web.pages.runs",
    "builder.web.pages.new_contest",
    "builder.web.pages.compare",
    "builder.web.pages.run",  # after the two above, whose addresses it would match
    "builder.web.pages.author",
    "builder.web.pages.questions",
    "builder.web.runs.downloads",
    "builder.web.pages.duels",
    "builder.web.pages.duel",  # after /duels/new, which it would match
    "builder.web.pages.duel_environments",
    "builder.web.pages.duel_review",
    "builder.web.pages.calibration",
    "builder.web.pages.study",
    "builder.web.pages.standings",
    "builder.web.pages.editor",
    "builder.web.pages.draft",
    "builder.web.pages.benchmarks",
    "builder.web.pages.benchmark",
    "builder.web.pages.review",
    "builder.web.pages.paper",
)
