"""Starts programs as `ros2 launch` does: from an event loop, on timers, and with their output in pipes.

Its argument is a list in JSON, of delays and commands. Each program has a process group of its own.
"""

import asyncio
import json
import sys


async def start(delay, command):
    await asyncio.sleep(delay)
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, process_group=0)
    async for line in process.stdout:
        print(line.decode(), end="")
    print("process has died", await process.wait())


async def main():
    await asyncio.gather(*(start(delay, command) for delay, command in json.loads(sys.argv[1])))


asyncio.run(main())
