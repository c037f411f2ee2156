"""Debian under qemu, with no network. Its disk forgets every change when qemu ends."""

import base64
import itertools
import json
import socket
import subprocess
import time

PATIENCE_S = 600  # The emulated machine is slow, and the real one may be busy.
ADAPTER = "/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_A1-if00-port0"
QEMU = """qemu-system-x86_64 -M q35 -accel tcg -smp 1 -m 1024 -nodefaults -display none -nic none
    -kernel kernel -initrd initrd -drive file=disk,format=raw,if=virtio,snapshot=on
    -serial file:{console} -device qemu-xhci
    -chardev socket,id=monitor,fd={monitor} -mon chardev=monitor,mode=control
    -chardev socket,id=agent,fd={agent} -device virtio-serial
    -device virtserialport,id=port,chardev=agent,name=org.qemu.guest_agent.0
    -chardev socket,id=wire,fd={wire}"""
# The guest's agent waits for its port, which on a busy machine takes more than systemd's 90 s.
KERNEL = (
    f"root=/dev/vda rw console=ttyS0 mitigations=off systemd.default_timeout_start_sec={PATIENCE_S}"
)


def wait_for(condition, what):
    """The condition's first true value. It is asked seldom, since each time costs the guest."""
    until_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < until_s, f"waited {PATIENCE_S} s for {what}"
        time.sleep(0.3)
    return value


class Channel:
    """qemu's monitor and its guest agent speak the same protocol: one line of JSON each way."""

    def __init__(self, sock):
        sock.settimeout(PATIENCE_S)
        self._file, self._ids = sock.makefile("rw"), itertools.count()

    def ask(self, command, **arguments):
        number = next(self._ids)
        request = {"execute": command, "arguments": arguments, "id": number}
        print(json.dumps(request), file=self._file, flush=True)
        answer = self.hear(id=number)
        assert "error" not in answer, answer
        return answer["return"]

    def hear(self, **expected):
        for line in self._file:
            if expected.items() <= (message := json.loads(line)).items():
                return message
        raise AssertionError("qemu has ended")


class Guest:
    def __init__(self, folder, console):
        pairs = {name: socket.socketpair() for name in ("monitor", "agent", "wire")}
        theirs = {name: pair[1].fileno() for name, pair in pairs.items()}
        command = [*QEMU.format(console=console, **theirs).split(), "-append", KERNEL]
        self._qemu = subprocess.Popen(command, cwd=folder, pass_fds=theirs.values())
        for _, sock in pairs.values():
            sock.close()
        self._monitor, self._agent = Channel(pairs["monitor"][0]), Channel(pairs["agent"][0])
        self._wire = pairs["wire"][0]

    def boot(self):
        self._monitor.ask("qmp_capabilities")
        self._wait_for_boot()

    def cut_power(self):
        """Whatever the guest had not written to its disk is gone, and it starts again."""
        self._monitor.ask("system_reset")
        self._wait_for_boot()

    def _wait_for_boot(self):
        self._monitor.hear(event="VSERPORT_CHANGE", data={"open": True, "id": "port"})
        self.run("systemctl is-system-running --wait")

    def run(self, script, stdin=b""):
        """A shell script's exit status, and all that it printed."""
        arguments = {"input-data": base64.b64encode(stdin).decode(), "capture-output": True}
        shell = ["-ec", f"exec 2>&1; {script}"]
        pid = self._agent.ask("guest-exec", path="/bin/sh", arg=shell, **arguments)["pid"]

        def ended():
            status = self._agent.ask("guest-exec-status", pid=pid)
            return status if status["exited"] else None

        status = wait_for(ended, script)
        return status.get("exitcode"), base64.b64decode(status.get("out-data", "")).decode()

    def sh(self, script, stdin=b""):
        """What a script that must succeed printed."""
        status, printed = self.run(script, stdin)
        assert status == 0, f"{script}\n{printed}"
        return printed.strip()

    def write(self, path, data):
        data = data.encode() if isinstance(data, str) else data
        self.sh(f"mkdir -p $(dirname {path}); cat >{path}", data)

    def plug(self):
        """An FTDI adapter, which `send` writes to."""
        device = {"id": "adapter", "chardev": "wire", "serial": "A1", "always-plugged": True}
        self._monitor.ask("device_add", driver="usb-serial", **device)
        wait_for(lambda: self.run(f"test -e {ADAPTER}")[0] == 0, "the adapter")

    def unplug(self):
        self._monitor.ask("device_del", id="adapter")
        wait_for(lambda: self.run(f"test -e {ADAPTER}")[0] != 0, "the adapter to go")

    def send(self, bodies):
        self._wire.sendall("".join(f"{json.dumps(body)}\n" for body in bodies).encode())

    def close(self):
        self._qemu.kill()
        self._qemu.wait()
