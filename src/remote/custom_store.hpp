#pragma once

#include <memory>
#include <span>
#include <utility>

#include "base/encoding/wire.hpp"
#include "hotstart/tier.hpp"
#include "remote/store.hpp"

namespace hotstart::remote {

/// A program's own Tier.
class CustomStore final : public Store {
 public:
  explicit CustomStore(std::shared_ptr<Tier> tier) noexcept : tier_(std::move(tier)) {}

  bool get(const Digest& key, const Sink& sink) override {
    return calling([&] {
      return tier_->get(key, [&](std::span<const std::byte> bytes) { sink(wire::as_text(bytes)); });
    });
  }
  bool contains(const Digest& key) override {
    return get(key, [](std::string_view /*bytes*/) {});
  }
  void put(const Digest& key, std::string_view parcel) override {
    calling([&] { tier_->put(key, std::as_bytes(std::span(parcel))); });
  }
  void remove(const Digest& key) override {
    calling([&] { tier_->remove(key); });
  }

 private:
  /// Remote knows its own refusals without seeing them again, so any exception may become a Fault.
  template <class F>
  static std::invoke_result_t<F> calling(F call) {
    try {
      return call();
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      if (!std::current_exception()) throw;  // The thread is being cancelled.
      throw Fault(Fault::Kind::refused, "it threw what is not a std::exception");
    }
  }

  std::shared_ptr<Tier> tier_;
};

}  // namespace hotstart::remote
