#pragma once

// What an observer of compiles in this process adds to conditions.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "hotstart/files.hpp"

namespace hotstart::entry {

/// For Access::depend: the result depends on what no condition can say, and so is not stored. The
/// name is the reason.
constexpr detail::ConditionKind kObstacle{0xff};

/// Gives a *fact*: a value that belongs to the process, as a variable does, such as the content of
/// a module wherever it is installed. Gives nothing for a name that it does not know. It serves
/// one pass over conditions, so facts may share their work.
using Facts = std::function<std::optional<std::string>(std::string_view name)>;

/// Has what `open` gives answer for each value that a lookup does not give, on the lookup's thread.
void offer_facts(Facts (*open)()) noexcept;

}  // namespace hotstart::entry
