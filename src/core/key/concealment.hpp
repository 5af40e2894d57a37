#pragma once

// A key's values may hold a user's source or secrets, and so leave the machine only as digests.

#include <string>
#include <string_view>

#include "core/key/encoding.hpp"

namespace hotstart::key {

/// The record with a digest in place of each text, each run of bytes and each integer of more than
/// 64 bits. Names stay, and so does a value whose encoding is `spared`. Concealing twice changes
/// nothing more. Throws wire::Malformed.
std::string concealed(std::string_view record, std::string_view spared = {});

/// A concealed record with those values back in place that `known` has too. Throws wire::Malformed.
std::string revealed(std::string_view record, const Record& known);

}  // namespace hotstart::key
