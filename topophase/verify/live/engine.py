"""The library's own engine, watched, with its delays and threads turned into pending jobs.

Every use of the engine's private names is here. They are those of python-statemachine 3.2, and
`tests/verify/live/test_as_the_library.py` compares the outcome with an engine that is left alone.
"""

import threading
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from statemachine.callbacks import CallbackGroup, CallbackSpec, CallbackWrapper
from statemachine.contrib.timeout import _Timeout
from statemachine.engines.async_ import AsyncEngine
from statemachine.engines.base import EventQueue
from statemachine.engines.sync import SyncEngine
from statemachine.event_data import TriggerData
from statemachine.invoke import Invocation, InvokeContext, InvokeManager
from statemachine.transition import Transition
from statemachine.utils import run_async_from_sync

from .chart import callback_name, chart_of
from .choices import Choices
from .pending import FINISH, TIME_OUT_IN, WAIT_FOR, Job, Pending

MAX_TRANSITIONS = 10_000  # In one step.
_MAX_POLLS = 100


class Unsettled(BaseException):
    """One step goes on taking transitions."""


class Unsupported(BaseException):
    """The machine does something that cannot be checked. The argument says what."""


class _WaitsForever(BaseException):
    pass


class Watcher:
    """What all the machines of one run did in the current step, and what they have pending."""

    def __init__(self) -> None:
        self.pending = Pending()
        self.doubts: dict[str, None] = {}  # Reasons why a search may miss something.
        self.lifted: set[int] = set()  # The guards to let pass, by the `id` of their specs.
        self.keywords: set[str] = set()  # Those that any event has carried.
        self.has_invoked = False
        self.is_in_invoked_work = False
        self.begin(Choices({}))

    def begin(self, choices: Choices, is_sending: bool = False) -> None:
        self.choices = choices
        self.taken: list[tuple[Transition, str | None]] = []
        self.objections: list[CallbackSpec] = []  # The guards that said no.
        self.errors: list[Exception] = []  # Those that became `error.execution` events.
        self.is_sending = is_sending
        self._microsteps = 0

    def count_microstep(self) -> None:
        self._microsteps += 1
        if self._microsteps > MAX_TRANSITIONS:
            raise Unsettled

    def cancel(self, is_cancelled: Callable[[Job], bool]) -> None:
        if cancelled := [job for job in self.pending.jobs if is_cancelled(job)]:
            self.pending = self.pending.without(is_cancelled)
            for job in cancelled:
                if job.on_cancel:
                    job.on_cancel()


def watch(engine: Any, watcher: Watcher) -> None:
    """Called on a new engine, before it enters the first state."""
    engine.__class__ = _WatchedAsync if isinstance(engine, AsyncEngine) else _WatchedSync
    engine.watcher, engine.plans = watcher, {}
    engine.external_queue = _Queue(engine.sm, watcher)
    engine._invoke_manager = _Invoker(engine, watcher)
    watch_guards(engine.sm, watcher)


def watch_guards(machine: Any, watcher: Watcher) -> None:
    for executor in machine._callbacks._registry.values():
        for callback in executor:
            if callback.meta.group == CallbackGroup.COND:
                callback.__class__ = _WatchedGuard
                callback.watcher = watcher


def is_watched(machine: Any, watcher: Watcher) -> bool:
    return getattr(getattr(machine, "_engine", None), "watcher", None) is watcher


def may_take(machine: Any, event: str | None) -> bool:
    """Whether it has a transition on this event from where it is, whatever the guards say."""
    states = chart_of(type(machine)).states_taking(event)
    return bool(states) and not states.isdisjoint(machine.configuration_values)


def drop_queued(machine: Any) -> bool:
    """Empty the queues, and say whether an exception had left events in them."""
    engine = machine._engine
    queues = [engine.external_queue.queue.queue, engine.internal_queue.queue.queue]
    had_events = any(queues)
    for queue in queues:
        queue.clear()
    engine._invoke_manager._pending.clear()
    engine._root_parallel_final_pending = None
    return had_events


def forget_earlier_instances(specs: list[CallbackSpec]) -> None:
    """A class loaded from a file gives its data to its first instance only, unless this is done."""
    for function in (spec.func for spec in specs):
        if getattr(function, "__module__", None) == "statemachine.io.actions":
            names = function.__code__.co_freevars
            if "initialized" in names:
                function.__closure__[names.index("initialized")].cell_contents = False


class _WatchedGuard(CallbackWrapper):
    watcher: Watcher

    def call(self, *args: Any, **kwargs: Any) -> Any:
        return self._noted(super().call(*args, **kwargs))  # type: ignore[no-untyped-call]

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._noted(await super().__call__(*args, **kwargs))  # type: ignore[no-untyped-call]

    def _noted(self, passes: Any) -> Any:
        if not passes:
            if id(self.meta) in self.watcher.lifted:
                return True
            self.watcher.objections.append(self.meta)
        return passes


class _Watched:
    sm: Any
    watcher: Watcher
    plans: dict[Any, Any]  # Each is kept with its transitions, so that their ids are not reused.

    def put(self, trigger_data: TriggerData, internal: bool = False) -> None:
        self.watcher.keywords.update(trigger_data.kwargs)
        error = trigger_data.kwargs.get("error")
        if trigger_data.event == "error.execution" and isinstance(error, Exception):
            self.watcher.errors.append(error)
        super().put(trigger_data, internal)  # type: ignore[misc]

    def microstep(self, transitions: Any, trigger_data: TriggerData) -> Any:
        self.watcher.count_microstep()
        return super().microstep(transitions, trigger_data)  # type: ignore[misc]

    # Which states to leave and enter is slow to work out, and depends on none of the user's data.

    def _compute_exit_set(self, transitions: Any) -> Any:
        key = ("exit", *self._place(transitions))
        if key not in self.plans:
            self.plans[key] = super()._compute_exit_set(transitions), transitions  # type: ignore[misc]
        return self.plans[key][0]

    def _prepare_entry_states(self, transitions: Any, leaving: Any, previous: Any) -> Any:
        key = (tuple(map(id, previous)), tuple(map(id, leaving)), *self._place(transitions))
        if key not in self.plans:
            plan = super()._prepare_entry_states(transitions, leaving, previous)  # type: ignore[misc]
            self.plans[key] = plan, transitions
        return self.plans[key][0]

    def _place(self, transitions: Any) -> tuple[Any, ...]:
        history = [(name, *map(id, states)) for name, states in self.sm.history_values.items()]
        return tuple(map(id, transitions)), tuple(self.sm.configuration_values), *history


class _WatchedSync(_Watched, SyncEngine):
    # Most of a step would go on looking for transitions where the chart has none.

    def select_eventless_transitions(self, trigger_data: TriggerData) -> Any:
        if not may_take(self.sm, None):
            return ()
        return super().select_eventless_transitions(trigger_data)

    def select_transitions(self, trigger_data: TriggerData) -> Any:
        if not may_take(self.sm, trigger_data.event):
            return ()
        return super().select_transitions(trigger_data)

    def _enter_states(self, transitions: Any, trigger: TriggerData, *rest: Any) -> Any:
        result = super()._enter_states(transitions, trigger, *rest)
        self.watcher.taken += [(each, trigger.event) for each in transitions]
        return result


class _WatchedAsync(_Watched, AsyncEngine):
    async def _enter_states(self, transitions: Any, trigger: TriggerData, *rest: Any) -> Any:
        result = await super()._enter_states(transitions, trigger, *rest)
        self.watcher.taken += [(each, trigger.event) for each in transitions]
        return result


class _Queue(EventQueue):
    """Hands each delayed event to the watcher, to be delivered as a step of its own."""

    def __init__(self, machine: Any, watcher: Watcher) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._machine, self._watcher = machine, watcher
        # Invoked work waits for a machine that it builds, so that one's delays are only skipped.
        self._holds_delays = not watcher.is_in_invoked_work

    def put(self, trigger_data: TriggerData) -> None:
        watcher, event = self._watcher, trigger_data.event
        # When the caller's own event is delayed, that is the same as the caller sending it later.
        is_callers, watcher.is_sending = watcher.is_sending, False
        if not event or not event.delay or not self._holds_delays:
            super().put(trigger_data)
        elif is_callers:
            trigger_data.execution_time = 0
            super().put(trigger_data)
        else:
            job = Job(
                f"{WAIT_FOR}{event}",
                str(event),
                self._machine,
                (trigger_data.args, trigger_data.kwargs),
                partial(self._deliver, trigger_data),
                send_id=trigger_data.send_id,
            )
            watcher.pending = watcher.pending.adding(job, event.delay)

    def pop_due(self, now: float) -> TriggerData | None:
        return super().pop_due(inf)

    def cancel(self, send_id: str) -> None:
        self._cancel_delayed(lambda job: job.send_id == send_id)
        super().cancel(send_id)

    def clear(self) -> None:
        self._cancel_delayed(lambda job: True)
        super().clear()  # type: ignore[no-untyped-call]

    def drain(self) -> list[TriggerData]:
        self._cancel_delayed(lambda job: True)
        return super().drain()

    def _cancel_delayed(self, matches: Callable[[Job], bool]) -> None:
        self._watcher.cancel(
            lambda job: job.machine is self._machine and job.state is None and matches(job)
        )

    def _deliver(self, trigger_data: TriggerData) -> None:
        trigger_data.execution_time = 0
        super().put(trigger_data)
        self._machine._processing_loop()


class _Invoker(InvokeManager):
    """Where the library would start a thread or a task, this leaves a job."""

    def __init__(self, engine: Any, watcher: Watcher) -> None:
        super().__init__(engine)
        self._watcher = watcher

    def _spawn_one_sync(self, callback: CallbackWrapper, **kwargs: Any) -> None:
        state, data = kwargs["state"], kwargs["event_kwargs"]
        handler: Any = self._resolve_handler(callback.meta.func)
        if hasattr(handler, "on_event") or hasattr(handler, "on_finalize"):
            raise Unsupported(
                f"state {state.id} invokes a child that exchanges events with it while it runs, "
                "which cannot be checked; check the child as a machine of its own"
            )
        name, event, delay = f"{FINISH}{callback_name(callback.meta)}", None, None
        if isinstance(handler, _Timeout):
            name, event, delay = f"{TIME_OUT_IN}{state.id}", handler.on, handler.duration * 1000
        else:
            self._watcher.has_invoked = True
        job = Job(
            name,
            event or f"done.invoke.{state.id}",
            self.sm,
            data,
            partial(self._run, callback, state.id, data),
            state=state.id,
            on_cancel=getattr(handler, "on_cancel", None),
        )
        self._watcher.pending = self._watcher.pending.adding(job, delay)

    _spawn_one_async = _spawn_one_sync

    def cancel_for_state(self, state: Any) -> None:
        if self._watcher.pending.jobs:
            self._watcher.cancel(lambda job: job.machine is self.sm and job.state == state.id)
        super().cancel_for_state(state)

    def cancel_all(self) -> None:
        self._watcher.cancel(lambda job: job.machine is self.sm and job.state is not None)
        super().cancel_all()  # type: ignore[no-untyped-call]

    def _run(self, callback: CallbackWrapper, state: str, data: dict[str, Any]) -> None:
        handler = self._resolve_handler(callback.meta.func)
        name = getattr(handler, "invoke_id", None) or f"{state}.1"
        context = InvokeContext(name, state, self.sm.send, self.sm, _NoWaiting(), data)
        invocation = self._active[name] = Invocation(name, state, context, _handler=handler)
        self._watcher.is_in_invoked_work = True
        try:
            if isinstance(self._engine, AsyncEngine):
                run_async_from_sync(self._run_async_handler(callback, handler, context, invocation))
            else:
                self._run_sync_handler(callback, handler, context, invocation)
        except _WaitsForever:
            self._watcher.doubts[
                f"{callback_name(callback.meta)} runs until it is cancelled, and was cut short."
            ] = None
        finally:
            self._watcher.is_in_invoked_work = False
            self._active.clear()


class _NoWaiting(threading.Event):
    """`ctx.cancelled` for invoked work that is being run to its end."""

    _polls = 0

    def is_set(self) -> bool:
        self._polls += 1
        if self._polls > _MAX_POLLS and not super().is_set():
            raise _WaitsForever
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        if timeout is None and not super().is_set():
            raise _WaitsForever
        return self.is_set()
