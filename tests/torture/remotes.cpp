#include "remotes.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <thread>

#include "base/os/process.hpp"

namespace hotstart::torture {
namespace {

constexpr const char* kAccount = "torture-account";

/// Below the ports that the kernel hands out, so that no client takes it during a restart.
std::string free_port() {
  for (std::mt19937_64 random(std::random_device{}());;) {
    const auto port = static_cast<std::uint16_t>(20'000 + below(random, 10'000));
    const os::Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
      return std::to_string(port);
    }
  }
}

}  // namespace

Remotes::Remotes(const Site& site)
    : root_(site.root), redis_port_(free_port()), minio_port_(free_port()) {
  ::setenv("AWS_ACCESS_KEY_ID", kAccount, 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", kAccount, 1);
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  fs::create_directories(root_ / "minio/bucket");
  restart_redis();
  restart_minio();
  // Or its workers would keep away from it for most of a short storm.
  const os::Duration deadline = os::monotonic_now() + kHang;
  const std::string health = "http://127.0.0.1:" + minio_port_ + "/minio/health/cluster";
  while (os::run({.words = {"curl", "--fail", health}}).status != 0) {
    require(os::monotonic_now() < deadline, "MinIO does not start");
    std::this_thread::sleep_for(100ms);
  }
}

std::string Remotes::url(std::size_t kind) const {
  return std::array{"redis://127.0.0.1:" + redis_port_, "file://" + (root_ / "shared").string(),
                    "s3://bucket?endpoint=http://127.0.0.1:" + minio_port_}
      .at(kind);
}

void Remotes::restart_redis() {
  redis_.kill();
  redis_.start([&] {
    ::execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", redis_port_.c_str(),
             "--save", "", "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru", "--logfile",
             "/dev/null", nullptr);
    throw os::Error(errno, "run redis-server");
  });
}

void Remotes::restart_minio() {
  minio_.kill();
  minio_.start([&] {
    for (const char* name : {"MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"}) ::setenv(name, kAccount, 1);
    for (const char* name : {"MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"}) {
      ::setenv(name, "off", 1);
    }
    ::setenv("HOME", root_.c_str(), 1);
    const os::Fd log = os::open_or_create(root_ / "minio.log", 0600);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(log.get(), stream);
    ::execlp("minio", "minio", "server", "--quiet", "--address",
             ("127.0.0.1:" + minio_port_).c_str(), (root_ / "minio").c_str(), nullptr);
    throw os::Error(errno, "run minio");
  });
}

}  // namespace hotstart::torture
