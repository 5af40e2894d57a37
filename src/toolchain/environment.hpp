#pragma once

// A tracer cannot see which variables a program reads. So for one that we do not know, all count.

#include <set>
#include <string>
#include <vector>

#include "hotstart/key.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Adds a field for a variable, in place of any that `fields` has. Only a digest of its value goes
/// in, since entries show short values, and this one may be a secret.
void add_variable(const std::string& name, Roots& roots, std::vector<Key::Field>& fields);

/// The names of those that are set, but for those of the shell, the host, the job or the rank.
Words counted_variables();

/// Adds each of those.
void add_environment(Roots& roots, std::vector<Key::Field>& fields);

/// Adds those that `counted_variables` leaves out, and whose names are in `text`.
void add_mentioned_variables(std::string_view text, std::set<std::string>& names);

}  // namespace hotstart::toolchain
