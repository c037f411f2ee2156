"""A private nats-server, which speaks MQTT 3.1.1 only."""

import subprocess

from rig.system import is_listening, program, reserve_port, wait_for


class Nats:
    def __init__(self, folder):
        folder.mkdir()
        self._holder = reserve_port()
        self.port = self.open_port = self._holder.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        (config := folder / "nats.conf").write_text(
            f'server_name: test\nhost: 127.0.0.1\nport: -1\njetstream {{store_dir: "{folder}"}}\n'
            f"mqtt {{host: 127.0.0.1, port: {self.port}}}\n"
        )
        self._process = subprocess.Popen(
            [program("nats-server"), "-c", config, "-l", folder / "log"]
        )

    def start(self):
        wait_for(lambda: is_listening(self.port), "nats-server")
        return self

    def close(self):
        self._process.kill()
        self._process.wait()
        self._holder.close()
