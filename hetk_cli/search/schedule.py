"""The order in which a search's tasks run, and which of them travel together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hetk_cli.search.grid import Candidate, path_of
from hetk_cli.search.plan import Plan
from hetk_cli.search.runners.base import Batch
from hetk_cli.search.task import Task

_BATCH_SECONDS = 0.1  # small tasks travel together, up to this much estimated work


def fold_by_fold(tasks: Sequence[Task]) -> list[Batch]:
    """So that the estimate soon knows every recipe. In each fold, the costliest go first."""
    groups = defaultdict(list)
    for task in tasks:
        groups[task.repeat, task.fold, task.table, task.recipe.encoding].append(task)
    batches: list[Batch] = []
    for group in groups.values():
        cost = _BATCH_SECONDS
        for task in group:
            if cost + task.cost > _BATCH_SECONDS:
                batches.append(())
                cost = 0
            batches[-1] += (task,)
            cost += task.cost
    return sorted(batches, key=lambda b: (b[0].repeat, b[0].fold, -sum(task.cost for task in b)))


def promising_first(
    tasks: Sequence[Task], plans: Mapping[str, Plan], core_seconds: float
) -> list[Batch]:
    """Candidate by candidate, so that a search that is cut short has whole ones to choose from.

    Each table starts with a cheap one, so that it soon has a winner. Models that tune themselves
    come next, and then the others in turn, each from the middle of its grid outwards. What cannot
    be expected to finish within `core_seconds` comes last.
    """
    costs: dict[tuple[str, int], float] = defaultdict(float)
    for task in tasks:
        costs[task.table, task.candidate] += task.cost
    turns: dict[tuple[str, int], float] = {}
    for name, plan in plans.items():
        families: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index in sorted(index for table, index in costs if table == name):
            candidate = plan.candidates[index]
            families[candidate["model"], candidate.get("name") or candidate["encoding"]] += [index]
        openers = []
        for (model, _), family in families.items():
            offsets = _off_centre([plan.candidates[index] for index in family])
            ordered = [(name, index) for _, index in sorted(zip(offsets, family, strict=True))]
            first = 0 if path_of(model) else -1
            turns |= {key: turn for turn, key in enumerate(ordered, first)}
            openers.append(ordered[0])
        if openers:
            turns[min(openers, key=costs.__getitem__)] = -2

    def place(task: Task) -> tuple[bool, float, float, tuple[str, int]]:
        key = task.table, task.candidate
        return costs[key] > core_seconds, turns[key], costs[key], key

    return [(task,) for task in sorted(tasks, key=place)]


def _off_centre(candidates: list[Candidate]) -> list[float]:
    """How far each lies from the middle of the values that were listed, summed over parameters."""
    offsets = [0.0] * len(candidates)
    for key in {key for candidate in candidates for key in candidate} - {"kernel"}:
        values = [repr(candidate.get(key)) for candidate in candidates]
        places = {value: place for place, value in enumerate(dict.fromkeys(values))}
        for at, value in enumerate(values):
            offsets[at] += abs(2 * places[value] + 1 - len(places)) / len(places)
    return offsets
