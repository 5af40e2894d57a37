#include "hotstart/error.hpp"

#include "base/encoding/readable.hpp"

namespace hotstart {

Error::Error(const std::string& message) : Error(message, {}) {}

Error::Error(const std::string& message, std::string_view lines)
    : std::runtime_error(printable(message).append(lines.empty() ? "" : "\n").append(lines)) {}

}  // namespace hotstart
