"""The tree's operations exist in Python and in JavaScript. Seeded random sequences must fare alike in both."""

import json
import random
from collections import Counter

from blocks import project as tree
from blocks.kinds import KINDS, ROOT
from blocks.operations import new_block
from blocks.project import Project
from blocks.support.errors import TeachbackError
from blocks.support.files import validate
from blocks.templates import TEMPLATES, template
from builder.web.edits import Batch
from tests.browser.canvas import open_project

STEPS = 80
LIMITS = {"blocks": 70, "depth": 3}  # low enough for a short sequence to meet them
TEXTS = ("", " ", "find_order", "Wörter 🙂", "two\nlines", "<b>")

# For each step: the project afterwards, and the operations that would undo the step.
IN_THE_BROWSER = """async ([project, operations, limits]) => {
  const { registry } = await import("/static/canvas/model/kinds.js");
  const { applyAll, Refused } = await import("/static/canvas/model/operations.js");
  const { find, toProject, toRoot } = await import("/static/canvas/model/tree.js");
  Object.assign(registry.limits, limits);
  let root = toRoot(JSON.parse(project));
  return JSON.stringify(operations.map((operation) => {
    const block = find(root, operation.id);
    const was = { remove: block, edit: block?.values[operation.field] ?? "", rename: root.name }[operation.type];
    let undoing = [];
    try {
      ({ root, inverse: undoing } = applyAll(root, [{ ...operation, was }]));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
    return [toProject(root), undoing.map(({ was, ...sent }) => sent)];
  }));
}"""


def random_operation(draw, project):
    """Most are legal. The rest name a block that is gone, or a parent that does not take the block or is inside it."""
    every = list(project.root.walk())
    block = draw.choice(every[1:]) if every[1:] and draw.random() < 0.95 else named(new_block("goal"), draw)

    def seat(kind):
        fitting = [parent for parent in every if kind in KINDS[parent.kind].accepts]
        parent = draw.choice(fitting if fitting and draw.random() < 0.85 else every)
        return {"parent": parent.id, "index": draw.randrange(len(parent.children) + 2)}

    match draw.choices(("insert", "move", "remove", "edit", "collapse", "place", "rename"), (8, 6, 1, 3, 1, 1, 1))[0]:
        case "insert":
            kind = draw.choice([*(kind for kind in KINDS if kind != ROOT), *["task"] * 8])
            return {"type": "insert", "block": named(new_block(kind), draw).model_dump(mode="json"), **seat(kind)}
        case "move":
            return {"type": "move", "id": block.id, **seat(block.kind)}
        case "remove":
            return {"type": "remove", "id": block.id}
        case "edit" if fields := KINDS[block.kind].fields:
            return {"type": "edit", "id": block.id, "field": draw.choice(fields).name, "value": draw.choice(TEXTS)}
        case "place":
            ids = [block.id, *(main.id for main in project.blocks if draw.random() < 0.4)]
            return {"type": "place", "positions": {id: draw.choice([None, [draw.randrange(99), -1.5]]) for id in ids}}
        case "rename":
            return {"type": "rename", "value": draw.choice(TEXTS[2:])}
    return {"type": "collapse", "id": block.id, "collapsed": draw.random() < 0.5}


def named(block, draw):
    children = tuple(named(child, draw) for child in block.children)
    return block.model_copy(update={"id": f"b{draw.getrandbits(40)}", "children": children})


def applied(project, operations):
    return validate(Batch, {"revision": 1, "operations": operations}, "Refused").apply(project)


def test_python_and_javascript_agree(page, monkeypatch):
    starts = [Project(), *map(template, TEMPLATES)]
    open_project(page, Project())
    monkeypatch.setattr(tree, "MAX_BLOCKS", LIMITS["blocks"])
    monkeypatch.setattr(tree, "MAX_TASK_DEPTH", LIMITS["depth"])
    outcomes = Counter()
    for seed, start in enumerate(starts):
        draw, states, operations = random.Random(seed), [start], []
        for _ in range(STEPS):
            operations.append(random_operation(draw, states[-1]))
            try:
                states.append(applied(states[-1], operations[-1:]))
                outcomes[operations[-1]["type"]] += 1
            except TeachbackError as error:
                states.append(states[-1])
                outcomes[str(error)] += 1
        steps = json.loads(page.evaluate(IN_THE_BROWSER, [start.model_dump_json(), operations, LIMITS]))
        for number, (after, undoing) in enumerate(steps):
            where = f"seed {seed}, step {number}: {operations[number]}"
            assert after == states[number + 1].model_dump(mode="json"), where
            assert applied(states[number + 1], undoing) == states[number], where

    met = " ".join(outcomes)
    for outcome in ("insert", "move", "remove", "edit", "collapse", "place", "rename"):
        assert outcomes[outcome] > 10
    for rule in ("does not fit", "takes only", "inside itself", "too deep", "holds at most", "no longer"):
        assert rule in met
