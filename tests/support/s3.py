"""A real S3 server on loopback, which checks signatures, and a relay in front of it that can cut connections."""

import os
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import boto3

from tests.support.processes import free_port, running, wait_until

MAY_DO_ALL = '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}'


@contextmanager
def s3_server(bucket):
    """Yields the port and a user's keys. The server asks for no signature on the three requests that make the user."""
    port = free_port()
    command = (sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port)
    environment = {**os.environ, "INITIAL_NO_AUTH_ACTION_COUNT": "3"}
    with running(*command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(lambda: _is_listening(port))
        users = client("iam", port, "none", "none")
        users.create_user(UserName="nightly")
        users.put_user_policy(UserName="nightly", PolicyName="all", PolicyDocument=MAY_DO_ALL)
        made = users.create_access_key(UserName="nightly")["AccessKey"]
        keys = made["AccessKeyId"], made["SecretAccessKey"]
        client("s3", port, *keys).create_bucket(Bucket=bucket)
        yield port, *keys


def client(service, port, key, secret):
    keys = {"aws_access_key_id": key, "aws_secret_access_key": secret}
    return boto3.client(service, endpoint_url=f"http://127.0.0.1:{port}", region_name="us-east-1", **keys)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Relay(socketserver.ThreadingTCPServer):
    """Passes bytes on. From the request that holds `cut_at`, it cuts every connection."""

    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Forwarding)
        self.target_port = target_port
        self.port = self.server_address[1]
        self.cut_at = None
        self.is_cut = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Forwarding(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with socket.create_connection(("127.0.0.1", relay.target_port)) as target, suppress(OSError):
            threading.Thread(target=self._pass_answers, args=[target], daemon=True).start()
            while data := self.request.recv(65536):
                relay.is_cut |= bool(relay.cut_at and relay.cut_at in data)
                if relay.is_cut:
                    return
                target.sendall(data)

    def _pass_answers(self, target):
        with suppress(OSError):
            while data := target.recv(65536):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
