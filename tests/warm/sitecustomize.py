"""With this folder on PYTHONPATH, a Python that is started to run svtk hands the work to server.py."""

import _signal
import _socket
import marshal
import os
import sys


def hand_over(arguments):
    numbers = [number for number in range(64) if os.path.exists(f"/dev/fd/{number}")]
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(os.environ["SVTK_WARM"])
    descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in numbers)
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    server.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd(), os.getpgrp(), os.umask(0), numbers)))
    server.shutdown(_socket.SHUT_WR)
    worker = int.from_bytes(server.recv(4))
    for number in (_signal.SIGINT, _signal.SIGTERM):
        _signal.signal(number, lambda number, _: os.kill(worker, number))
    os._exit((server.recv(1) or b"\xff")[0])


if "SVTK_WARM" in os.environ and all(os.path.exists(f"/dev/fd/{number}") for number in range(3)):
    if sys.orig_argv[1:4] == ["-P", "-m", "svtk"]:
        hand_over(sys.orig_argv[4:])
    elif os.path.basename(sys.argv[0]) == "svtk" and sys.argv[1:2] not in (["recipe"], ["demo"]):  # those become bash
        hand_over(sys.argv[1:])
