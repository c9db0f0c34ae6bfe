"""A large campaign on a Dask cluster, whose workers and client are killed on the way. It needs Linux.

python -m tests.benchmarks.cluster [TRIALS]

The first call loses two workers, and is then killed itself. The second loses another worker, and finishes the work.
The trials are as cheap as can be, so that what is measured is the handing out and the filing.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

from tests.clusters import Cluster, call, cheap_suite, check_results, stored_traces

WORKERS = 3


def campaign(folder, count):
    project, out, failing = cheap_suite(folder, count)
    with Cluster(folder / "cluster", WORKERS) as cluster:
        with closing(call(project, out, cluster)) as samples:
            follow("first call", samples, cluster, kills=(count // 10, count // 4), last=count // 2)
        before = stored_traces(out)
        reused = follow("second call", call(project, out, cluster), cluster, kills=(count * 3 // 4,), last=None)
    assert before.items() <= stored_traces(out).items() and reused == len(before) >= count // 2
    print(f"the second call reused all {reused} runs that the first had stored, and made the other {count - reused}")
    shares = Counter(log.read_text() for log in out.glob("runs/*/*/*/log.txt"))
    print(f"runs by worker process: {sorted(shares.values(), reverse=True)}")

    report = subprocess.Popen([sys.executable, "-c", REPORT, project.folder, out])
    assert report.wait() == 0
    check_results(out, count, failing)
    print(f"results.json has each of the {count} runs once, and just the {len(failing)} that must fail have failed")


REPORT = """
import sys, time
from situate.commands.report import write_report
write_report(sys.argv[1], out=sys.argv[2])
peak = int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1024
print(f"report: {time.process_time():.1f} CPU seconds, and {peak:.0f} MB at the peak")
"""


def follow(name, samples, cluster, kills, last):
    """Prints what one call costs, and returns how many runs it has reused."""
    scheduler = psutil.Process(cluster.scheduler.pid)
    seen, spent = [], []
    for sample in samples:
        seen.append(sample)
        spent.append(sum(scheduler.cpu_times()[:2]))
        if sample.done in kills:
            print(f"at run {sample.done}, before a worker is killed: {memory_of(cluster)}")
            cluster.replace_worker()
        if sample.done == last:
            break
    # From the first run that is stored: the start is paid once.
    trials = seen[-1].done - seen[1].done
    of_client, of_scheduler = (seen[-1].cpu_seconds - seen[1].cpu_seconds) / trials, (spent[-1] - spent[1]) / trials
    memory = ", ".join(f"{seen[1 + (len(seen) - 2) * part // 4].megabytes:.0f}" for part in range(5))
    print(f"{name}: runs {seen[0].done} to {seen[-1].done}, after {seen[0].cpu_seconds:.1f} CPU seconds of preparing")
    print(f"  the client's memory at each quarter: {memory} MB")
    print(f"  CPU for a trial: {of_client * 1000:.2f} ms in the client, {of_scheduler * 1000:.2f} ms in the scheduler")
    print(f"  so it feeds {1 / max(of_client, of_scheduler):.0f} workers for each second that a trial takes")
    return seen[0].done


def memory_of(cluster):
    oldest = psutil.Process(next(worker for worker in cluster.workers if worker.poll() is None).pid)
    processes = [psutil.Process(cluster.scheduler.pid), oldest, *oldest.children()]
    megabytes = [f"{process.memory_info().rss / 2**20:.0f} MB" for process in processes]
    return f"the scheduler, that worker and its process of situate's have {', '.join(megabytes)}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        campaign(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 2_000)
