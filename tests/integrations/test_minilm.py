import os
import subprocess
import sys

import pytest

from topophase import InvalidInput, Memory, TopoPhaseError
from topophase.integrations.minilm import MiniLM


@pytest.fixture(scope="module")
def model():
    try:
        return MiniLM()
    except TopoPhaseError as error:
        if os.environ.get("REQUIRE_MODEL"):
            raise
        pytest.skip(str(error))


def test_it_finds_what_shares_no_word_after_reopening(model, path):
    with Memory(path, embedder=model) as memory:
        for text in ("My knee hurts when I run", "The invoice is overdue", "", "x" * 10**6):
            memory.observe(text, source="chat")
    with Memory(path, embedder=model) as memory:
        assert not memory.backlog()
        assert memory.search("any sports injuries?")[0].text == "My knee hurts when I run"
        assert memory.search("unpaid bills")[0].text == "The invoice is overdue"


def test_a_folder_without_the_model_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"must hold tokenizer\.json"):
        MiniLM(tmp_path)


def test_without_the_extra_the_error_names_it():
    program = "import sys; sys.modules['onnxruntime'] = None; import topophase.integrations.minilm"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'topophase[embed]'" in done.stderr


def test_telemetry_is_off_by_the_time_that_onnx_runtime_is_imported():
    program = """
import os, sys
def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(note)
import topophase.integrations.minilm
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "1\n"
