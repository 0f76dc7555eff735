import json
import os
import socket
import time
import uuid

import psutil
import pytest

from protocol.errors import UserError
from study._folder.exclusive import exclusively
from study._folder.storage import Storage


@pytest.fixture
def remote():
    return Storage(f"memory://{uuid.uuid4().hex}")


def leave_lease(storage, *, host, pid, age):
    holder = {"host": host, "pid": pid, "renewed": time.time() - age}
    storage.write(".selfknow/leases/earlier", json.dumps(holder).encode())


def test_a_url_admits_one_run_at_a_time(remote):
    with exclusively(remote), pytest.raises(UserError, match="Another run"), exclusively(remote):
        pass
    with exclusively(remote):
        assert len(remote.names()) == 1


def test_a_fresh_lease_from_another_machine_holds(remote):
    leave_lease(remote, host="elsewhere", pid=1, age=5)
    with pytest.raises(UserError, match="Another run"), exclusively(remote):
        pass


@pytest.mark.parametrize("here", [True, False])
def test_a_dead_runs_lease_does_not_block(remote, here):
    gone = next(pid for pid in range(os.getpid(), 2**22) if not psutil.pid_exists(pid))
    host = socket.gethostname() if here else "elsewhere"
    leave_lease(remote, host=host, pid=gone, age=0 if here else 61)
    with exclusively(remote):
        assert not remote.exists(".selfknow/leases/earlier")
