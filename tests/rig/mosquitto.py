"""A private Mosquitto."""

import getpass
import signal
import subprocess

from rig.system import is_listening, program, reserve_port, wait_for


class Mosquitto:
    """The agent uses `url`, where `settings` apply, as do `users` (name to password) and `acl`.
    Subscribers use a second listener that is open to all. Sessions survive `stop` and `start`."""

    def __init__(self, folder, *settings, users=None, acl=None, persistent=True):
        folder.mkdir()
        self._folder, self._process = folder, None
        self._holders = [reserve_port(), reserve_port()]
        self.port, self.open_port = (holder.getsockname()[1] for holder in self._holders)
        tls = any(setting.startswith("certfile") for setting in settings)
        self.url = f"mqtt{'s' * tls}://127.0.0.1:{self.port}"
        lines = [
            "per_listener_settings true",
            f"user {getpass.getuser()}",  # Started by root, it would become someone else.
            f"persistence {str(persistent).lower()}",
            f"persistence_location {folder}/",
            "max_queued_messages 1000000",
            "set_tcp_nodelay true",
            f"listener {self.open_port} 127.0.0.1",
            "allow_anonymous true",
            f"listener {self.port} 127.0.0.1",
            f"allow_anonymous {str(not users).lower()}",
            *settings,
        ]
        if users:
            passwords = folder / "passwords"
            passwords.write_text("".join(f"{name}:{word}\n" for name, word in users.items()))
            subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
            lines.append(f"password_file {passwords}")
        if acl:
            (folder / "acl").write_text(acl)
            lines.append(f"acl_file {folder / 'acl'}")
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        with (self._folder / "log").open("a") as log:
            command = [program("mosquitto"), "-c", self._folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(lambda: self._process.poll() is not None or is_listening(self.port), "Mosquitto")
        assert self._process.poll() is None, self.log
        return self

    def allow(self, acl):
        """Replace the access list while it runs."""
        (self._folder / "acl").write_text(acl)
        self._process.send_signal(signal.SIGHUP)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def close(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        for holder in self._holders:
            holder.close()
