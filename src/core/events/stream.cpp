#include "core/events/stream.hpp"

#include "core/entry/fault.hpp"

namespace hotstart::events {

void Stream::report(std::string_view tier, const std::exception& error) const {
  const bool is_remote = dynamic_cast<const Fault*>(&error) != nullptr;
  emit({.kind = Event::Kind::fault,
        .tier = is_remote ? entry::TierKind::remote : entry::TierKind::disk,
        .topic = tier,
        .text = error.what()});
}

}  // namespace hotstart::events
