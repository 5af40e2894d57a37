"""Real servers on loopback ports, each in a temporary directory.

    with servers.start("minio") as server:
        ...  # server.url is for the setting `remote`, and needs server.environment

As a program, it starts one kind, describes it, obeys the lines `stop` and `start`, and stops it at
the end of its input. That is how server.hpp uses it.
"""

import contextlib
import dataclasses
import http.client
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Where `./dev test remote` installs them. The C++ tests have moved their home by the time they ask.
PROGRAMS = Path(
    os.environ.get("TEST_SERVERS_ENV")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotstart-dev/servers"
)
ACCESS_KEY = "GK" + "0123456789abcdef01234567"
SECRET_KEY = "5ec2e7" * 10 + "5ec2"


def program(name):
    path = os.pathsep.join([str(PROGRAMS / "bin"), os.environ.get("PATH", os.defpath), "/usr/sbin"])
    found = shutil.which(name, path=path)
    assert found, f"there is no {name}; `./dev test remote` installs it"
    return found


def run(name, *arguments):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, f"{name} {arguments} failed: {done.stdout}{done.stderr}"
    return done.stdout


def free_port():
    """Below the ports that the kernel hands out, so that no client takes it meanwhile."""
    while True:
        port = random.SystemRandom().randrange(10000, 20000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class Process:
    """A server's process, from when it accepts connections on `port`, or else `is_ready`."""

    def __init__(self, command, port, directory, environment=None, is_ready=None):
        self.command = [program(str(command[0])), *map(str, command[1:])]
        self.port = port
        self.directory = directory
        self.environment = {"HOME": str(directory), **(environment or {})}
        self.log = directory / f"{port}.log"
        self.is_ready = is_ready or self.accepts

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                self.command,
                cwd=self.directory,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.wait_until(self.is_ready)

    def stop(self):
        self.child.kill()
        self.child.wait()

    def accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            if self.child.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{self.command[0]} did not start: {self.log.read_text()}")
            time.sleep(0.02)


@dataclasses.dataclass
class Server:
    url: str
    process: Process
    environment: dict = dataclasses.field(default_factory=dict)

    @property
    def port(self):
        return self.process.port

    @property
    def directory(self):
        return self.process.directory


def make_certificate(directory, name="IP:127.0.0.1"):
    """Returns a self-signed certificate for that name alone, and its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    run(
        *["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
        *["-nodes", "-days", "2", "-subj", "/CN=test", "-addext", f"subjectAltName={name}"],
        *["-out", certificate, "-keyout", key],
    )
    return certificate, key


NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log access.log;
  sendfile on;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  scgi_temp_path scgi; uwsgi_temp_path uwsgi;
  server {{
    {listen}
    root data;
    dav_methods PUT DELETE;
    create_full_put_path on;
    client_max_body_size 0;
    location /basic/ {{ auth_basic cache; auth_basic_user_file users; }}
    location /bearer/ {{ if ($http_authorization != "Bearer open-sesame") {{ return 401; }} }}
    location /small/ {{ client_max_body_size 1k; }}
    location /static/ {{ dav_methods off; }}
    location /cache/plain/ {{ return 302 http://127.0.0.1:$server_port/; }}
  }}
}}
"""


@contextlib.contextmanager
def nginx(directory, tls=False):
    """It serves the directory `data`."""
    port, environment = free_port(), {}
    listen = f"listen 127.0.0.1:{port};"
    if tls:
        certificate, key = make_certificate(directory)
        listen = f"{listen[:-1]} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
        environment["SSL_CERT_FILE"] = str(certificate)
    (directory / "data").mkdir()
    (directory / "users").write_text("user:{PLAIN}open/sesame\n")
    (directory / "nginx.conf").write_text(NGINX_CONFIG.format(listen=listen))
    with Process(["nginx", "-p", directory, "-c", "nginx.conf"], port, directory) as process:
        yield Server(f"http{'s' * tls}://127.0.0.1:{port}/cache", process, environment)


def s3_server(process):
    url = f"s3://bucket/cache?endpoint=http://127.0.0.1:{process.port}"
    environment = {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_PROFILE": "",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    return Server(url, process, environment)


@contextlib.contextmanager
def minio(directory, *, exposed=False):
    """`exposed` is for a network namespace of the test's own: it listens on all its addresses."""
    port = free_port()
    address = "0.0.0.0" if exposed else "127.0.0.1"
    (directory / "data/bucket").mkdir(parents=True)
    command = ["minio", "server", "--quiet", "--address", f"{address}:{port}", "data"]
    environment = {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
    environment |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    environment["MINIO_PROMETHEUS_AUTH_TYPE"] = "public"

    def is_ready():
        # It opens its port once to try it, and closes it again.
        connection = http.client.HTTPConnection("127.0.0.1", port)
        with contextlib.closing(connection), contextlib.suppress(ConnectionError):
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        return False

    with Process(command, port, directory, environment, is_ready) as process:
        yield s3_server(process)


GARAGE_CONFIG = """
metadata_dir = "{directory}/meta"
data_dir = "{directory}/data"
db_engine = "sqlite"
replication_factor = 1
rpc_bind_addr = "127.0.0.1:{rpc_port}"
rpc_public_addr = "127.0.0.1:{rpc_port}"
rpc_secret = "{secret}"
[s3_api]
s3_region = "us-east-1"
api_bind_addr = "127.0.0.1:{port}"
"""


@contextlib.contextmanager
def garage(directory):
    port, config = free_port(), directory / "garage.toml"
    config.write_text(
        GARAGE_CONFIG.format(
            directory=directory, port=port, rpc_port=free_port(), secret=SECRET_KEY
        )
    )
    command = ["garage", "-c", config]
    with Process([*command, "server"], port, directory) as process:
        node = run(*command, "node", "id", "--quiet").split("@")[0]
        run(*command, "layout", "assign", "--zone", "here", "--capacity", "10G", node)
        run(*command, "layout", "apply", "--version", "1")
        run(*command, "key", "import", "--yes", ACCESS_KEY, SECRET_KEY)
        run(*command, "bucket", "create", "bucket")
        run(*command, "bucket", "allow", "--read", "--write", "--key", ACCESS_KEY, "bucket")
        yield s3_server(process)


def gcs_server(process):
    url = f"gs://bucket/cache?endpoint=http://127.0.0.1:{process.port}"
    return Server(url, process, {"NO_GCE_CHECK": "true"})


@contextlib.contextmanager
def gcs_emulator(directory):
    """It takes any token, ignores conditions, and serves one connection at a time."""
    port = free_port()
    command = [PROGRAMS.with_name("gcs-emulator") / "bin/gcp-storage-emulator", "start", "-qM"]
    command += ["--host", "127.0.0.1", "--port", port, "--default-bucket", "bucket"]
    with Process(command, port, directory) as process:
        yield gcs_server(process)


@contextlib.contextmanager
def gcs_mock(directory):
    port = free_port()
    command = [sys.executable, "-B", Path(__file__).with_name("mock_gcs.py"), port]
    with Process(command, port, directory) as process:
        yield gcs_server(process)


@contextlib.contextmanager
def registry(directory, *, tls=False, **sections):
    """`sections` are of its configuration."""
    port, environment = free_port(), {}
    http = {"addr": f"127.0.0.1:{port}"}
    if tls:
        certificate, key = map(str, make_certificate(directory))
        http["tls"] = {"certificate": certificate, "key": key}
        environment["SSL_CERT_FILE"] = certificate
    storage = {
        "filesystem": {"rootdirectory": str(directory / "data")},
        "delete": {"enabled": True},
    }
    config = {"version": "0.1", "http": http, "storage": storage, **sections}
    (directory / "config.yml").write_text(json.dumps(config))
    with Process(["docker-registry", "serve", "config.yml"], port, directory) as process:
        yield Server(f"oci://127.0.0.1:{port}/team/kernels", process, environment)


def redis_process(directory, options=(), certificate=None):
    port = free_port()
    ports = ["--port", port]
    if certificate:
        ports = ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]
        ports += ["--tls-cert-file", certificate[0], "--tls-key-file", certificate[1]]
        ports += ["--tls-ca-cert-file", certificate[0]]
    command = ["redis-server", "--bind", "127.0.0.1", "--save", "", *ports, *options]
    return Process(command, port, directory)


def ask_redis(process, *words, options=()):
    return run("redis-cli", "-e", "-h", "127.0.0.1", "-p", process.port, *options, *words)


@contextlib.contextmanager
def redis(directory, *, tls=False, auth=False, exposed=False):
    """`exposed` is as for `minio`."""
    certificate = make_certificate(directory) if tls else None
    options = ["--requirepass", "default-word", "--user", "user", "on", ">open/sesame"]
    options = [*options, "~*", "&*", "+@all"] if auth else []
    options += ["--bind", "0.0.0.0", "--protected-mode", "no"] if exposed else []
    with redis_process(directory, options, certificate) as process:
        address = f"127.0.0.1:{process.port}"
        url = f"user:open%2Fsesame@{address}/2" if auth else address
        environment = {"SSL_CERT_FILE": str(certificate[0])} if tls else {}
        yield Server(f"redis{'s' * tls}://{url}", process, environment)


@contextlib.contextmanager
def redis_cluster(directory, *, tls=False):
    """Three masters, of which the URL names the first. With TLS it has a password too."""
    certificate = make_certificate(directory, "DNS:localhost") if tls else None
    secure = ["--tls-cluster", "yes", "--requirepass", "word"] if tls else []
    login = ["--tls", "--cacert", certificate[0], "--pass", "word"] if tls else []
    nodes = {}

    def cluster(node, *words):
        return ask_redis(node, "CLUSTER", *words, options=login)

    with contextlib.ExitStack() as stack:
        for slots in ((0, 5460), (5461, 10922), (10923, 16383)):
            bus = free_port()
            options = ["--cluster-enabled", "yes", "--cluster-port", bus, *secure]
            options += ["--cluster-config-file", f"{bus}.conf"]
            options += ["--cluster-require-full-coverage", "no"]
            node = stack.enter_context(redis_process(directory, options, certificate))
            cluster(node, "SET-CONFIG-EPOCH", len(nodes) + 1)
            cluster(node, "ADDSLOTSRANGE", *slots)
            for other, its_bus in nodes.items():
                cluster(node, "MEET", "127.0.0.1", other.port, its_bus)
            nodes[node] = bus
        ready = {"cluster_state:ok", "cluster_slots_ok:16384"}
        for node in nodes:
            node.wait_until(lambda node=node: ready <= set(cluster(node, "INFO").split()))
        first = next(iter(nodes))
        start = "rediss://:word@localhost" if tls else "redis://127.0.0.1"
        environment = {"SSL_CERT_FILE": str(certificate[0])} if tls else {}
        yield Server(f"{start}:{first.port}", first, environment)


KINDS = {
    "nginx": nginx,
    "nginx_tls": lambda directory: nginx(directory, tls=True),
    "minio": minio,
    "garage": garage,
    "gcs_emulator": gcs_emulator,
    "gcs_mock": gcs_mock,
    "registry": registry,
    "redis": redis,
    "redis_auth": lambda directory: redis(directory, auth=True),
    "redis_tls": lambda directory: redis(directory, tls=True),
    "redis_cluster": redis_cluster,
    "redis_cluster_tls": lambda directory: redis_cluster(directory, tls=True),
}


@contextlib.contextmanager
def start(kind, **options):
    with (
        tempfile.TemporaryDirectory(prefix=f"hotstart-{kind}-") as directory,
        KINDS[kind](Path(directory), **options) as server,
    ):
        yield server


if __name__ == "__main__":
    with start(sys.argv[1]) as started:
        variables = [f"{name}={value}" for name, value in started.environment.items()]
        print(started.url, started.port, started.directory, *variables, "", sep="\n", flush=True)
        for line in sys.stdin:
            {"stop": started.process.stop, "start": started.process.start}[line.strip()]()
            print(flush=True)
