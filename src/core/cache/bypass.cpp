#include "core/cache/bypass.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/encoding/readable.hpp"
#include "core/key/title.hpp"

namespace hotstart::detail {

Bypass::Bypass(std::shared_ptr<CacheCore> core, Key key, std::string adapter, std::string_view why)
    : core_(std::move(core)),
      key_(std::move(key)),
      adapter_(std::move(adapter)),
      why_(why),
      activity_(core_->events(), "compiling", key_) {
  events::Cause cause{events::Miss::bypassed, why_};
  core_->events().emit(
      {.kind = events::Event::Kind::miss, .key = &key_, .adapter = adapter_, .cause = &cause});
  if (core_->refuses_to_compile()) {
    throw MissError(printable(fmt::format("{} would have to be compiled, since {}",
                                          key::title_of(key_), cause.in_words())),
                    "That is an error, as require_hit is set");
  }
}

Bypass::~Bypass() {
  os::attempt([&] {
    core_->events().emit({.kind = events::Event::Kind::bypassed,
                          .key = &key_,
                          .adapter = adapter_,
                          .duration = os::monotonic_now() - start_,
                          .text = why_});
  });
}

}  // namespace hotstart::detail
