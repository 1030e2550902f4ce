"""Runs each svtk command in a fork of one Python that has imported everything.

On a tiny corpus, imports are most of a command's time. A fork takes its caller's arguments, environment, folder, open
files, umask and process group, so pipes, locks and kills of a group work as they do without it.
"""

import fcntl
import gc
import importlib
import marshal
import os
import pkgutil
import select
import socket
import sys
import traceback
from contextlib import suppress
from functools import cache

import svtk
from svtk.cli.main import main
from svtk.io import forks

LAZY_IMPORTS = "polars psutil scipy.optimize scipy.signal sklearn.svm libsvm.svmutil matplotlib.backends.backend_pdf"


def serve(client):
    descriptors = socket.recv_fds(client, 1, 64)[1]
    arguments, environment, folder, group, umask, numbers = marshal.loads(client.makefile("rb").read())
    os.setpgid(0, group)
    client.send(os.getpid().to_bytes(4))
    reply, *copies = (fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 100) for each in (client.fileno(), *descriptors))
    for descriptor in descriptors:
        os.close(descriptor)
    for copy, number in zip(copies, numbers, strict=True):
        os.dup2(copy, number)
        os.close(copy)
    os.chdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv, sys.stdin = ["svtk", *arguments], os.fdopen(0, closefd=False)
    forks.polars_may_hang = False  # the server has imported it, but never started its threads
    status = 1
    try:
        main()
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os.write(reply, bytes([status]))


@cache
def import_everything():
    for name in [module.name for module in pkgutil.walk_packages(svtk.__path__, "svtk.")] + LAZY_IMPORTS.split():
        if name != "svtk.__main__":
            with suppress(ImportError):  # of an extra
                importlib.import_module(name)
    gc.freeze()


listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen(64)
print("ready", flush=True)
while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:  # until the tests close it
    import_everything()
    with listener.accept()[0] as connection:
        if not os.fork():
            try:
                serve(connection)
            finally:
                os._exit(0)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
