"""A compiled LangGraph graph that keeps its long-term memory in TopoPhase. It needs no model.

python examples/langgraph_agent.py
"""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore

from topophase import Memory
from topophase.integrations.langgraph import TopoPhaseStore


class Turn(TypedDict, total=False):
    user: str
    said: str
    reply: str


def respond(turn: Turn, *, store: BaseStore) -> Turn:
    namespace, said = ("memories", turn["user"]), turn["said"]
    if said.endswith("?"):
        found = store.search(namespace, query=said, limit=1)
        return {"reply": f"You said: {found[0].value['text']}" if found else "I do not know."}
    if said.startswith("Forget"):
        store.delete(namespace, "home")
    else:
        store.put(namespace, "home", {"text": said, "mood": "chatty"}, index=["text"])
    return {"reply": "Done."}


def build(memory):
    graph = StateGraph(Turn).add_node(respond).add_edge(START, "respond")
    return graph.compile(store=TopoPhaseStore(memory))


if __name__ == "__main__":
    with Memory() as memory:
        agent, question = build(memory), "Where do I live?"
        for said in ("I live in Lisbn", "I live in Lisbon", question, "Forget that", question):
            print(f"{said:<18}", agent.invoke({"user": "ann", "said": said})["reply"])
