"""What can be checked of a run's models before it is stored."""

from collections.abc import Callable, Iterable

from blocks.support.files import read_text
from builder.authoring.settings import AuthorSettings, FileAuthor, RecordedAuthor
from students.policies.hosted.settings import Endpoint


def require_authors(
    endpoints: Iterable[Endpoint], authors: Iterable[AuthorSettings], recording: Callable[[str], object]
) -> None:
    """No address may hold a key, and each author's files or recording must be there. `recording` looks one up."""
    for endpoint in endpoints:
        endpoint.refuse_stored_secrets()
    for author in authors:
        if isinstance(author, RecordedAuthor):
            recording(author.recording)
        for path in author.paths if isinstance(author, FileAuthor) else ():
            read_text(path)
