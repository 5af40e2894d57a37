#pragma once

#include <string>
#include <string_view>

namespace hotstart::exec {

/// An output without what follows from the names of nvcc's temporary files, for an audit.
std::string without_nvccs_names(std::string_view content);

}  // namespace hotstart::exec
