#include <fmt/core.h>

#include <algorithm>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "core/lease/record.hpp"
#include "insight/doctor/checks.hpp"

namespace hotstart::doctor {

void check_leases(std::string_view place, const std::vector<lease::Holding>& held,
                  os::Duration allowed, Section& leases) {
  for (const lease::Holding& holding : held) {
    const auto record = lease::HolderRecord::parse(holding.record);
    const std::string holder = lease::describe(record);
    const std::string what =
        fmt::format("{:.12} in {}", wire::hex(wire::bytes_of(holding.key)), place);
    const std::chrono::duration<double> silence = std::max(holding.silence, os::Duration::zero());
    Finding finding{Level::note, "held", fmt::format("{} is compiling {}", holder, what)};
    if (record && record->known_dead()) {
      finding = {Level::note, "abandoned",
                 fmt::format("{} died while it compiled {}", holder, what),
                 "None is needed: the next process to ask takes over at once"};
    } else if (silence > allowed &&
               (!record || silence > lease::HolderRecord::kBeatsAllowed * record->interval)) {
      finding = {Level::warning, "silent",
                 fmt::format("{} holds {}, and has been silent for {}", holder, what,
                             readable_duration(silence)),
                 fmt::format("If it is stopped or stuck, end it. The next process to ask takes "
                             "over within {}",
                             readable_duration(allowed))};
    }
    finding.value = silence.count();
    leases.add(std::move(finding));
  }
}

}  // namespace hotstart::doctor
