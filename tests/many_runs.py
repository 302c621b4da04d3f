"""Seeded inputs that have many runs."""

import random

_RULE = "  ".join(["-" * 28, *["-" * 12] * 6])
_HEADER = ["Self CPU %", "Self CPU", "CPU total %", "CPU total", "CPU time avg", "# of Calls"]


def table(number, operators=20):
    """As torch prints one. It has one name that no other table has."""
    generator = random.Random(number)
    names = [f"batch_{number}", *(f"aten::op_{each}" for each in range(operators))]
    costs = [generator.uniform(0.9, 1.1) * 900 / (rank + 1) for rank in range(len(names))]
    rows = [["Name", *_HEADER]]
    for name, cost in zip(names, costs, strict=True):
        share, time = f"{100 * cost / sum(costs):.2f}%", f"{cost:.3f}us"
        rows.append([name, share, time, share, time, f"{cost / 4:.3f}us", "4"])
    header, *body = ("  ".join([name.rjust(28), *(cell.rjust(12) for cell in cells)]) for name, *cells in rows)
    return "\n".join(
        [_RULE, header, _RULE, *body, _RULE, f"Self CPU time total: {sum(costs) / 1000:.3f}ms", "", ""]
    )


def tables(count, first=0, operators=20):
    return "".join(table(number, operators) for number in range(first, first + count))


def sampled_rank(rank, stacks=400, functions=600):
    """As `py-spy record -f raw` writes. The ranks run one program, and each is caught in most of its places."""
    program, generator = random.Random(0), random.Random(rank)
    stack, lines = ["<module> (train.py:1)"], []
    for _ in range(stacks):
        del stack[max(len(stack) - program.randint(0, 8), 1) :]
        for function in program.choices(range(functions), k=min(program.randint(1, 8), 60 - len(stack))):
            line = function + program.randint(1, 3)
            stack.append(f"function_{function} (package_{function % 7}/module_{function % 40}.py:{line})")
        if generator.random() < 0.8:
            lines.append(f"{';'.join(stack)} {generator.randint(1, 100)}\n")
    return "".join(lines)
