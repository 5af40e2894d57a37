#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::os {

/// A variable's value. An empty one is unset.
std::optional<std::string> environment(const char* name);

/// The names of the variables that start with `prefix` and are not empty.
std::vector<std::string> environment_names(std::string_view prefix);

/// `$HOME`, else the user's home in the password database, if it is an absolute path.
std::optional<std::filesystem::path> home_directory();

/// `$TMPDIR` if it is an absolute path, else /tmp.
std::filesystem::path temporary_directory();

std::string host_name();

/// Equal in two processes only if a process id means the same to both. Empty if unknown.
std::string process_namespace();

/// `gettid`, which glibc has only since 2.30.
pid_t thread_id() noexcept;

/// False only if that process is known to be gone.
bool may_be_running(pid_t pid);

/// Differs between calls, threads, forked children and hosts. Not for secrets.
std::uint64_t random_number();

/// A `random_number` as 16 hexadecimal digits.
std::string random_name();

}  // namespace hotstart::os
