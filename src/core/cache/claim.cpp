#include "core/cache/compilation.hpp"
#include "hotstart/cache.hpp"

namespace hotstart {
namespace {

detail::Compilation& require_turn(const std::unique_ptr<detail::Compilation>& compilation) {
  if (!compilation) throw UsageError("this claim has nothing to compile; check its entry first");
  return *compilation;
}

}  // namespace

Claim::Claim(Entry entry) noexcept : entry_(std::move(entry)) {}
Claim::Claim(std::unique_ptr<detail::Compilation> compilation) noexcept
    : compilation_(std::move(compilation)) {}
Claim::Claim(Claim&&) noexcept = default;
Claim& Claim::operator=(Claim&&) noexcept = default;
Claim::~Claim() = default;

std::string_view Claim::miss_reason() const noexcept {
  return compilation_ ? compilation_->miss_reason() : std::string_view();
}

bool Claim::is_audit() const noexcept { return compilation_ && compilation_->is_audit(); }

const std::filesystem::path& Claim::scratch() { return require_turn(compilation_).scratch(); }

Entry Claim::publish(const Files& files) {
  entry_ = require_turn(compilation_).publish(files);
  compilation_.reset();
  return *entry_;
}

}  // namespace hotstart
