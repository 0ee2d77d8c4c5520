"""Everything that `topophase` exports."""

from topophase.conversation import Conversation
from topophase.memory.asynchronous import AsyncMemory
from topophase.memory.memory import Memory
from topophase.models.errors import (
    AlreadyExists,
    InvalidInput,
    NotFound,
    Refused,
    StorageError,
    TopoPhaseError,
)
from topophase.models.records import (
    AuditEntry,
    Backlog,
    Candidate,
    Connections,
    Context,
    Gathering,
    Hit,
    Observation,
    Outdated,
    Receipt,
    Ref,
    Relation,
    Trace,
    View,
)
from topophase.models.serialization import to_json
from topophase.models.states import (
    Blocked,
    Erasure,
    Form,
    Invariant,
    Kind,
    Phase,
    RelationType,
    Status,
    Tier,
    Use,
)
from topophase.tracking.ledger import Ledger
from topophase.transfer.files import export_file, import_file
from topophase.transfer.report import Imported

__all__ = [
    "AlreadyExists",
    "AsyncMemory",
    "AuditEntry",
    "Backlog",
    "Blocked",
    "Candidate",
    "Connections",
    "Context",
    "Conversation",
    "Erasure",
    "Form",
    "Gathering",
    "Hit",
    "Imported",
    "InvalidInput",
    "Invariant",
    "Kind",
    "Ledger",
    "Memory",
    "NotFound",
    "Observation",
    "Outdated",
    "Phase",
    "Receipt",
    "Ref",
    "Refused",
    "Relation",
    "RelationType",
    "Status",
    "StorageError",
    "Tier",
    "TopoPhaseError",
    "Trace",
    "Use",
    "View",
    "export_file",
    "import_file",
    "to_json",
]
