"""The process from which a worker's runs are forked. It has the simulator loaded, and does nothing else.

It has never run a controller, nor judged or placed anything, so every run starts warm and from the same state. The
worker could fork by itself, but after each fork it would pay for a page fault on all the memory that judging writes to.

The two live and die together: each exits when the other is gone, and the campaign then starts a new worker.
"""

import gc
import os
import sys
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import NoReturn

from situate.campaign.run_fork import Remains, adopt_orphans, clear_away, run_in_fork
from situate.simulate.job import Job, RunConfig
from situate.sut.compiled import prepare_forks
from situate.sut.usage import Usage

FAREWELL = 2.0
"""Seconds that the server gets to clear away the run that it is at."""


class ForkServer:
    def __init__(self, config: RunConfig, campaign: Connection) -> None:
        """Forks the caller, as warm as that is now."""
        self._campaign = campaign
        self._server, worker = Pipe()
        gc.freeze()  # in either process, a collection would copy every page that it looks at
        self._pid = os.fork()
        if not self._pid:
            self._server.close()
            campaign.close()
            _serve(config, worker)
        worker.close()

    def run(self, job: Job) -> Remains:
        """Exits if the campaign hangs up meanwhile, or if the server has died."""
        try:
            self._server.send(job)
            if self._campaign in wait([self._server, self._campaign]):
                sys.exit()
            remains: Remains = self._server.recv()
        except (EOFError, OSError):
            sys.exit(1)
        return remains

    def close(self) -> None:
        with suppress(OSError):
            self._server.send(None)
            self._server.poll(FAREWELL)  # its end of the line closes as it exits
        clear_away(self._pid)
        self._server.close()


def _serve(config: RunConfig, worker: Connection) -> NoReturn:
    """The server's side. It must never return into the worker's code."""
    try:
        adopt_orphans()
        last_used = Usage()
        while (job := worker.recv()) is not None:
            prepare_forks(config.folder, last_used)
            remains = run_in_fork(config, job, worker)
            last_used = remains.ending.usage or Usage()
            worker.send(remains)
    except (EOFError, ConnectionError):
        pass  # the worker has ended
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
