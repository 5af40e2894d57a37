#include "hotstart/entry.hpp"

#include <fmt/core.h>

#include <mutex>
#include <string>

#include "base/os/fork.hpp"
#include "core/entry/entry_data.hpp"
#include "core/key/access.hpp"
#include "hotstart/error.hpp"

namespace hotstart {
namespace {

const entry::Member& require(const entry::Blob& blob, std::string_view name) {
  if (const entry::Member* const member = blob.find(name)) return *member;
  std::string others;
  for (const entry::Member& member : blob.head().members) {
    others += fmt::format("{}'{:.100}'", others.empty() ? "" : ", ", member.name);
    if (others.size() > 400) {
      others += ", ...";
      break;
    }
  }
  throw UsageError(fmt::format("the entry has no member '{:.200}'; it has {}", name,
                               others.empty() ? "none" : others));
}

}  // namespace

Entry entry::make_entry(BlobPtr blob, std::shared_ptr<FileStore> store) {
  return detail::Access::make<Entry>(
      std::make_shared<const detail::EntryData>(std::move(blob), std::move(store)));
}

std::filesystem::path detail::EntryData::path(const entry::Member& member) const {
  const std::lock_guard lock(mutex_);
  if (std::exchange(fork_generation_, os::fork_generation()) != os::fork_generation()) {
    pin_.reset();
    files_.clear();
  }
  entry::MemberFile& file = files_[&member];
  if (file.unchanged()) return file.path;

  const bool shared = store_ && os::attempt([&] {
                        if (!pin_) pin_ = store_->pin(blob_->header());
                        file = pin_->place(member, blob_->content(member));
                      });
  try {
    if (!shared) file = blob_->private_files().place(member, blob_->content(member));
  } catch (const os::Error& error) {
    throw Error(fmt::format("no place takes the member '{:.200}' as a file: {}", member.name,
                            error.what()));
  }
  return file.path;
}

std::span<const std::byte> Entry::operator[](std::string_view name) const {
  return std::as_bytes(std::span(text(name)));
}

std::string_view Entry::text(std::string_view name) const {
  return data_->blob().content(require(data_->blob(), name));
}

bool Entry::contains(std::string_view name) const noexcept {
  return data_->blob().find(name) != nullptr;
}

std::vector<std::string_view> Entry::names() const {
  std::vector<std::string_view> all;
  all.reserve(data_->blob().head().members.size());
  for (const entry::Member& member : data_->blob().head().members) all.push_back(member.name);
  return all;
}

std::filesystem::perms Entry::mode(std::string_view name) const {
  return static_cast<std::filesystem::perms>(require(data_->blob(), name).mode);
}

std::filesystem::path Entry::path(std::string_view name) const {
  return data_->path(require(data_->blob(), name));
}

std::chrono::nanoseconds Entry::compile_time() const noexcept {
  return data_->blob().header().compile_time();
}

}  // namespace hotstart
