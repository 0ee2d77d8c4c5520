"""The problems of one file, and which of them an answer is to."""

from collections import defaultdict
from collections.abc import Iterable

from attrs import evolve

from ..models.errors import InvalidInput
from .programs import Program


class ProblemSet:
    """`programs` has each row once, under a name of its own.

    An `instance_id` names a content, which several rows may have. An `example_id` names one row.
    """

    def __init__(self, programs: Iterable[Program], file: str) -> None:
        self.programs: dict[str, Program] = {}
        self._by_instance: dict[str, list[str]] = defaultdict(list)
        self._by_example: dict[str, str] = {}
        seen = set()
        for program in programs:
            self._require_same_content(program, file)
            row = program.id, program.example, program.source
            if row not in seen:
                seen.add(row)
                self._add(program, file)

    def named(self, instance: str | None, example: str | None) -> list[str]:
        """The names of the row with this `example_id`, or else of all with this `instance_id`."""
        if example in self._by_example:
            name = self._by_example[example]
            if instance not in (None, self.programs[name].id):
                raise InvalidInput("its example_id and its instance_id are of different problems")
            return [name]
        if instance is None:
            raise InvalidInput(f"no problem has the example_id {str(example)[:40]!r}")
        if instance not in self._by_instance:
            raise InvalidInput(f"no problem has the instance_id {instance[:40]!r}")
        return self._by_instance[instance]

    def _require_same_content(self, program: Program, file: str) -> None:
        if program.id not in self._by_instance:
            return
        first = self.programs[self._by_instance[program.id][0]]
        if evolve(first, source=program.source, example=program.example) != program:
            id = program.id[:40]
            raise InvalidInput(f"{file}: two problems have the instance_id {id!r}, and differ")

    def _add(self, program: Program, file: str) -> None:
        name = str(len(self.programs))
        if program.example is not None:
            if program.example in self._by_example:
                example = program.example[:40]
                raise InvalidInput(f"{file}: two problems have the example_id {example!r}")
            self._by_example[program.example] = name
        self._by_instance[program.id].append(name)
        self.programs[name] = program
