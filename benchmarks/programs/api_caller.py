"""Calls the Python API as each line of input says, in a process of its own so that its memory counts."""

import sys
import time

import orjson

import dia

client = dia.Client()
for method, arguments, keywords in map(orjson.loads, sys.stdin.buffer):
    start = time.perf_counter()
    result = getattr(client, method)(*arguments, **keywords)
    seconds = time.perf_counter() - start
    sys.stdout.buffer.write(orjson.dumps([seconds, result], option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()
