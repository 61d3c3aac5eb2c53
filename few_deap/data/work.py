"""A meter of the work that operators do, which the loop reads into its logbook."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Work:
    """What has been done on a task since the last reading. No operator reads it."""

    #: Fits of the learner.
    fits: int = 0
    #: Candidates that were scored without becoming individuals.
    screened: int = 0
    #: Candidates, by the name of what proposed them.
    proposed: Counter[str] = field(default_factory=Counter)

    def read(self) -> "Work":
        """Give the counts, and start again from zero."""
        reading = Work(self.fits, self.screened, self.proposed)
        self.fits, self.screened, self.proposed = 0, 0, Counter()
        return reading
