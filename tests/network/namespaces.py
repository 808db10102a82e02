"""Hosts for tests: network namespaces on documentation addresses, with no way out."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


def on(host, command):
    return [shutil.which("ip"), "netns", "exec", host, *command]


def connect(host, device, address, far_host, far_device):
    ip("-n", host, "link", "add", device, "type", "veth", "peer", far_device, "netns", far_host)
    ip("-n", host, "address", "add", f"{address}/24", "dev", device)
    ip("-n", host, "link", "set", device, "up")
    ip("-n", far_host, "link", "set", far_device, "up")


@contextmanager
def hosts(on_lan, apart=0):
    """The first are 192.0.2.1 and up on one bridge, and the others have no link yet."""
    switch, *names = (f"hushrules{os.getpid()}-{index}" for index in range(on_lan + apart + 1))
    with ExitStack() as stack:
        try:
            for name in (switch, *names):
                ip("netns", "add", name)
                stack.callback(ip, "netns", "delete", name)
            ip("-n", switch, "link", "add", "name", "lan", "up", "type", "bridge")
            for index, name in enumerate(names[:on_lan]):
                connect(name, "eth0", f"192.0.2.{index + 1}", switch, f"port{index}")
                ip("-n", switch, "link", "set", f"port{index}", "master", "lan")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces cannot be made here")
        yield names


def refuse_inbound(host):
    rules = (
        "add table inet guard; add chain inet guard inbound { type filter hook input priority 0; };"
        "add rule inet guard inbound tcp flags & (syn | ack) == syn drop"
    )
    if subprocess.run(on(host, ["nft", rules]), capture_output=True).returncode:
        pytest.skip("no firewall can be set up here")
