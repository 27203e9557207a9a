"""OpenSSH's own SFTP server, behind a login on loopback."""

import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import paramiko

PASSWORD = "p@ss/w*rd"
_PROGRAM = "/usr/lib/openssh/sftp-server"


class _Login(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


class _Subsystem(paramiko.SubsystemHandler):
    def start_subsystem(self, name, transport, channel):
        with subprocess.Popen([_PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
            threading.Thread(target=_copy, args=(server.stdout.read, channel.sendall), daemon=True).start()
            _copy(channel.recv, server.stdin.write)


def _copy(read, write):
    with suppress(OSError, ValueError, EOFError):
        while data := read(1 << 15):
            write(data)


class Sftp:
    def __init__(self, listener):
        self.key, self.is_up, self._transports = paramiko.ECDSAKey.generate(), True, []
        self.address = f"sftp://sender:${{SFTP_PASSWORD}}@127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def hang_up(self):
        for transport in self._transports:
            transport.close()

    def _serve(self, listener):
        with suppress(OSError):
            while connection := listener.accept()[0]:
                if not self.is_up:
                    connection.close()
                    continue
                self._transports.append(transport := paramiko.Transport(connection))
                transport.add_server_key(self.key)
                transport.set_subsystem_handler("sftp", _Subsystem)
                transport.start_server(threading.Event(), _Login())


@contextmanager
def start_sftp():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield (server := Sftp(listener))
        server.hang_up()
