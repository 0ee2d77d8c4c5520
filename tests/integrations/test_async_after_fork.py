import os
import subprocess
import sys

import pytest

PROGRAM = """
import asyncio, os, signal, sys
from topophase import AsyncMemory, Memory
from topophase.integrations.langgraph import TopoPhaseStore

memory, store = AsyncMemory(Memory()), TopoPhaseStore(Memory())
asyncio.run({call})
if not os.fork():
    signal.alarm(30)
    asyncio.run({call})
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize("call", ["memory.now()", "memory.run(repr)", "store.abatch([])"])
def test_a_forked_child_gets_worker_threads_of_its_own(call):
    """None of these calls touches the store, so only the pools of threads are tried."""
    program = PROGRAM.format(call=call)
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
