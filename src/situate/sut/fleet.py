"""Starts a controller for each driven robot of a run, so that no two share any state.

The first Python class runs in the run's own process. Each further one runs in a fork that is made before the first is
loaded, and so has its own modules, its own search path, and its own `random`. Programs are processes anyway, and
one bridge serves all ROS 2 nodes.
"""

import os
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from situate.sut.controller import Controller, Instance, Observation, describe_exit, start_controller
from situate.sut.reply import SutError
from situate.sut.ros2.rig import Rig
from situate.sut.usage import UsageWatcher, own_fork, report_usage


@contextmanager
def start_controllers(instances: Sequence[Instance], folder: Path, rig: Rig | None = None) -> Iterator[Controller]:
    """One controller for them all, which hands each observation to the instance for its `id`. ROS 2 needs a `rig`."""
    first, *further = instances
    of_ros = [one for one in instances if one.settings.ros2 is not None]
    if not further and not of_ros:
        with start_controller(first.settings, folder, first.parameters, first.seed) as only:
            yield only
        return
    with ExitStack() as running:
        controllers = {}
        # Forks come first, or they would inherit the first's modules, and hold the programs' pipes open.
        for one in further:
            if one.settings.python:
                controllers[one.robot] = running.enter_context(_blamed(one.robot, _in_fork(one, folder)))
        if of_ros:
            from situate.sut.ros2.bridge import start_bridge

            assert rig is not None
            bridge = running.enter_context(_blamed(of_ros[0].robot, start_bridge(of_ros, folder, rig)))
            controllers.update(dict.fromkeys((one.robot for one in of_ros), bridge))
        for one in instances:
            if one.robot not in controllers:
                started = start_controller(one.settings, folder, one.parameters, one.seed)
                controllers[one.robot] = running.enter_context(_blamed(one.robot, started))
        yield lambda observation: controllers[observation["id"]](observation)


@contextmanager
def _blamed(robot: str | None, starting: AbstractContextManager[Controller]) -> Iterator[Controller]:
    """An error in starting or ending a controller names its robot. The loop names those in between."""
    try:
        with starting as controller:
            yield controller
    except SutError as error:
        error.robot = error.robot or robot
        raise


@contextmanager
def _in_fork(instance: Instance, folder: Path) -> Iterator[Controller]:
    ours, theirs = Pipe()
    sys.stdout.flush()  # or the fork would print it again
    child = own_fork()
    if not child:
        ours.close()
        _serve(instance, folder, theirs)
    theirs.close()
    status: int | None = None

    def ask(request: Observation | None) -> Any:
        nonlocal status
        try:
            ours.send(request)
            answer = ours.recv()
        except (EOFError, OSError):
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            raise SutError(describe_exit(status)) from None
        if isinstance(answer, SutError):
            raise answer
        return answer

    try:
        ask(None)  # the answer says that it has started
        yield ask
        report_usage(ask(None))
    finally:
        ours.close()
        if status is None:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _serve(instance: Instance, folder: Path, run: Connection) -> NoReturn:
    """The fork's side: it answers each request once, and the first and the last are None. It must never return."""
    try:
        watcher = UsageWatcher(folder, instance.settings.python)
        run.recv()
        with start_controller(instance.settings, folder, instance.parameters, instance.seed) as controller:
            run.send(None)
            while (observation := run.recv()) is not None:
                run.send(controller(observation))
        run.send(watcher.usage())
    except SutError as error:
        run.send(error)
    except (EOFError, ConnectionError):
        pass  # the run has ended
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
