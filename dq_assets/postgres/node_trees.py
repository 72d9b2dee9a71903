"""Reads the parsed form in which PostgreSQL stores a view's query or a generated column's expression."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

TOKEN = re.compile(r"[{}]|(?:\\.|[^ \t\n(){}\\])+", re.DOTALL)


@dataclass
class Node:
    """The text `{VAR :varno 1 :varattno 2}` is a node of kind VAR with two values."""

    kind: str
    values: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)

    def number(self, name: str) -> int:
        return int(self.values[f":{name}"])

    def children_of_kind(self, kind: str) -> list["Node"]:
        return [child for child in self.children if child.kind == kind]

    def walk(self) -> Iterator["Node"]:
        """Yields this node and all the nodes inside it."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.children


def parse_tree(text: str) -> Node:
    open_nodes, previous = [Node("")], ""
    for token in TOKEN.findall(text):
        if previous == "{":
            open_nodes[-1].children.append(node := Node(token))
            open_nodes.append(node)
        elif token == "}":
            open_nodes.pop()
        elif previous.startswith(":") and token != "{":
            open_nodes[-1].values[previous] = token
            # A value may start with a colon too, and must not be taken for a name.
            token = ""
        previous = token
    return open_nodes[0].children[0]
