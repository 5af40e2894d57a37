#pragma once

// How a key is shown to people.

#include <string>
#include <string_view>

#include "core/key/parts.hpp"
#include "hotstart/key.hpp"

namespace hotstart::key {

/// The encoded field that says what is compiled, where one name serves for many things: `function`,
/// or the outputs of `exec`. Empty if there is none.
std::string_view function_of(const Record& record) noexcept;

/// Whether it is a digest, whose digits would tell people nothing.
bool is_opaque(const Part& value);

/// A text as it is, and any other value as `describe` has it.
std::string shown(const Part& value);

/// The name, and then the subject, or else the function. It may hold any bytes.
std::string title_of(const Record& record, std::string_view subject);
std::string title_of(const Key& key);

/// The title and the first digits of the digest, for messages.
std::string label(const Key& key);

}  // namespace hotstart::key
