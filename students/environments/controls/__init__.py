"""Our own environments for control arms. They are sandboxed and inspected like any author's."""

from pathlib import Path

from blocks.support.files import read_text


def control_source(name: str) -> str:
    """`placebo`, about nothing that a benchmark asks; or `order_desk`, written from that template's spec."""
    return read_text(Path(__file__).with_name(f"{name}.txt"))
