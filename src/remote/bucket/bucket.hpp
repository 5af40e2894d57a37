#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "remote/store.hpp"

namespace hotstart::net {

/// The server does not know conditional writes.
class UnknownCondition : public Fault {
 public:
  explicit UnknownCondition(const Fault& fault) : Fault(fault) {}
};

/// What leases and listings need of an object store. Names are relative to the remote's own path.
/// Its functions are thread-safe, and throw Fault.
class Bucket {
 public:
  struct Object {
    std::string text{};
    /// The ETag, or Google's generation.
    std::string version{};
    /// As the header has it.
    std::string last_modified{};
  };
  using Visitor = std::function<void(std::string_view name, std::uint64_t size)>;

  virtual ~Bucket() = default;

  /// For a small object.
  [[nodiscard]] virtual std::optional<Object> read(std::string_view name) const = 0;
  /// Writes over `version`, or where there is no object if that is empty. Returns the new version,
  /// or nothing if that condition was false.
  [[nodiscard]] virtual std::optional<std::string> write(std::string_view name,
                                                         std::string_view text,
                                                         const std::string& version) const = 0;
  /// Visits each object whose name starts with `start`, which ends with a slash.
  virtual void list(const std::string& start, const Visitor& visit) const = 0;

  /// Whether the server's conditions have to be tested before leases rely on them.
  [[nodiscard]] virtual bool needs_probe() const { return true; }
  /// A version that no object has. It is asked for after a `read`.
  [[nodiscard]] virtual std::string false_version() const = 0;
};

}  // namespace hotstart::net
