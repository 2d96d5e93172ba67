import subprocess
import sys

from blocks.methods import WORDINGS
from students.training.methods import METHODS

BEFORE_AND_AFTER = """
from blocks.kinds import KINDS
from blocks.methods import WORDINGS
before = repr((KINDS, WORDINGS))
import builder, students.training.methods
assert repr((KINDS, WORDINGS)) == before
"""


def test_importing_the_other_packages_does_not_change_the_blocks():
    subprocess.run([sys.executable, "-c", BEFORE_AND_AFTER], check=True)


def test_the_train_block_names_every_method_and_no_other():
    assert set(WORDINGS) == {"auto", *METHODS}
