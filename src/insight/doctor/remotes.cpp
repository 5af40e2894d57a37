#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>

#include "base/encoding/readable.hpp"
#include "base/os/identity.hpp"
#include "core/disk/layout.hpp"
#include "core/entry/draft.hpp"
#include "core/pack/pack.hpp"
#include "insight/doctor/checks.hpp"

namespace hotstart::doctor {
namespace {

using Kind = settings::Url::Kind;

constexpr int kRoundTrips = 3;
/// Beyond this, many kernels compile faster than they are fetched.
constexpr os::Duration kSlowRoundTrip = std::chrono::milliseconds(250);
/// Doctors that share a probe's key may remove it under each other.
constexpr int kReadBacks = 5;

/// Removes the directories that a probe of a `file://` remote has had to make.
class ProbeDirectories {
 public:
  ProbeDirectories(const settings::Url& url, const Digest& key) {
    if (url.kind != Kind::directory) return;
    const disk::Layout layout(std::filesystem::path(url.path) / "parcels", 0);
    for (const std::string& path : {layout.shard(key[0]), layout.temporaries(), layout.leases(),
                                    layout.dir() + "/v1", layout.dir()}) {
      if (!os::link_status(path)) absent_.push_back(path);
    }
  }
  ProbeDirectories(const ProbeDirectories&) = delete;
  ProbeDirectories& operator=(const ProbeDirectories&) = delete;

  ~ProbeDirectories() {
    // Only while they are empty. A writer makes again whatever it finds missing.
    os::attempt([&] {
      for (const std::string& path : absent_) {
        const auto names = os::list_directory(path, 2);
        if (names.size() == 1 && names[0] == "CACHEDIR.TAG") os::unlink(path + '/' + names[0]);
        os::remove_directory(path);
      }
    });
  }

 private:
  std::vector<std::string> absent_;
};

class RemoteCheck {
 public:
  RemoteCheck(const settings::Url& url, remote::Context context, Section& section)
      : url_(url), context_(std::move(context)), section_(section) {
    context_.store.warn = [this](std::string_view message) {
      if (said_.emplace(message).second)
        section_.add({Level::note, "server", std::string(message)});
    };
    remote_ = std::make_shared<remote::Remote>(url, context_);
  }

  void run(Section& leases) {
    if (url_.kind == Kind::directory && !check_presence()) return;
    if (!check_reach()) return;
    list_leases(leases);
    if (const std::string_view why = why_not_written(); !why.empty()) {
      return section_.add({Level::note, "write", fmt::format("it is only read, {}", why)});
    }
    const ProbeDirectories made(url_, unique_.digest());
    if (check_writing()) check_leasing();
  }

 private:
  bool check_presence() {
    std::optional<os::Status> found;
    if (!os::attempt([&] { found = os::status(url_.path); }) || (found && found->is_directory())) {
      return true;  // If it cannot be looked at, the next check says why.
    }
    section_.add(
        {found || !remote_->writable() ? Level::failure : Level::warning, "reach",
         found ? "it is no directory" : "there is no such directory",
         "Check the path, and that its file system is mounted. For a new remote: mkdir -p " +
             shell_word(url_.path)});
    return false;
  }

  bool check_reach() {
    os::Duration quickest = os::Duration::max();
    try {
      for (int trip = 0; trip < kRoundTrips; ++trip) {
        const os::Duration start = os::monotonic_now();
        // Not `contains`, as a server may say more of why it refuses a GET.
        remote_->get(unique_.digest());
        quickest = std::min(quickest, os::monotonic_now() - start);
      }
    } catch (const Fault& fault) {
      section_.add({Level::failure, "reach", fault.what(),
                    fault.kind() == Fault::Kind::refused
                        ? "Check the URL, the credentials, and their right to read"
                        : "Check the address, that the server runs, and what lies between. For a "
                          "distant server, raise timeout"});
      return false;
    } catch (const std::runtime_error& error) {
      section_.add({Level::failure, "reach",
                    fmt::format("it answers with what is no entry: {}", error.what()),
                    "Check the URL, and that no proxy or login page answers in its place"});
      return false;
    }
    const bool is_slow = quickest > kSlowRoundTrip;
    section_.add({is_slow ? Level::warning : Level::ok, "reach",
                  "it answers in " + (quickest < std::chrono::microseconds(100)
                                          ? "under 0.1 ms"
                                          : readable_duration(quickest)),
                  is_slow ? "Put a nearer remote first, or prefetch with hotstart run --label" : "",
                  std::chrono::duration<double>(quickest).count()});
    return true;
  }

  void list_leases(Section& leases) {
    // To learn whether it holds leases, a bucket must be written to.
    if (url_.is_bucket() && !remote_->writable()) return;
    std::string problem = "this kind of server does not tell";
    try {
      if (const auto held = remote_->holdings()) {
        return check_leases(url_.name, *held, context_.store.lease, leases);
      }
    } catch (const Fault& fault) {
      problem = fault.what();
    }
    leases.add({Level::note, "unlisted",
                fmt::format("those in {} cannot be listed: {}", url_.name, problem)});
  }

  [[nodiscard]] std::string_view why_not_written() const {
    if (url_.holds_packs() && url_.takes_pushes) return "and written by hotstart push alone";
    if (url_.readonly) return "as its URL says";
    if (context_.store.file_mode == 0) return "as readonly is on";
    return remote_->writable() ? "" : "as trusted_keys is set and signing_key is not";
  }

  bool check_writing() {
    const bool removes =
        url_.kind != Kind::http && os::attempt([&] { remote_->remove(unique_.digest()); });
    const Key& key = removes || url_.kind == Kind::directory ? unique_ : shared_;
    const Files files{{"probe", std::string("Written by hotstart doctor. It may be removed.")}};
    const entry::BlobPtr blob = entry::Draft(key, files, {}, {}).to_memory();
    std::optional<std::string> problem = "what was written cannot be read back";
    try {
      for (int attempt = 0; attempt < kReadBacks && problem; ++attempt) {
        remote_->put(blob);
        if (remote_->get(key.digest())) problem.reset();
      }
    } catch (const std::runtime_error& error) {
      problem = error.what();
    }
    bool is_gone = false;
    os::attempt([&] {
      remote_->remove(key.digest());
      is_gone = !remote_->contains(key.digest());
    });
    if (problem) {
      section_.add({Level::failure, "write", *problem,
                    "Give it room, and this user the right to write. Or add ?readonly to the URL"});
    } else {
      section_.add({Level::ok, "write", "an entry was written and read back"});
    }
    if (!problem && !is_gone) {
      section_.add({Level::note, "remove",
                    "it removes nothing, so that small entry stays, and serves every later check"});
    }
    return !problem;
  }

  void check_leasing() {
    constexpr std::string_view kFix = "Name a Redis or file:// remote before it";
    // A bucket marks a lease's object as free, and keeps it.
    const Digest key = (url_.is_bucket() ? shared_ : unique_).digest();
    try {
      const auto first = remote_->request_lease(key);
      const auto second = remote_->request_lease(key);
      if (!first || !second) {
        return section_.add({Level::note, "lease",
                             "it holds no leases, so hosts that start together each compile",
                             std::string(kFix)});
      }
      using enum lease::Lease::Poll;
      const bool granted = first->poll() == acquired;
      if (granted && second->poll() != acquired) {
        return section_.add({Level::ok, "lease", "a lease was granted, and a second one refused"});
      }
      if (!granted && key == shared_.digest()) {
        return section_.add(
            {Level::ok, "lease", "another check holds the lease: " + first->holder()});
      }
      section_.add({Level::failure, "lease", "it does not grant a lease to exactly one bidder",
                    std::string(kFix)});
    } catch (const Fault& fault) {
      section_.add({Level::failure, "lease", fault.what(),
                    "Give this user the rights that leases need, which the remote's page lists"});
    }
  }

  const settings::Url& url_;
  remote::Context context_;
  Section& section_;
  std::set<std::string> said_;
  Key unique_{"hotstart.doctor", {{"nonce", os::random_name()}}};
  /// For a probe that may have to stay, so that it stays only once.
  Key shared_{"hotstart.doctor"};
  std::shared_ptr<remote::Remote> remote_;
};

void check_pack(const settings::Url& url, const remote::Context& context, Section& section) {
  pack::Pack pack(url.path, context.for_packs());
  try {
    const pack::Pack::Listing listing = pack.list();
    if (listing.damaged_slots != 0) throw wire::Malformed("its index is damaged");
    if (!listing.keys.empty()) pack.get(listing.keys.front());
    section.add({Level::ok, "reach",
                 "it is a pack, and its entries number " + readable_count(listing.keys.size())});
  } catch (const parcel::Untrusted& obstacle) {
    section.add({Level::failure, "trust", fmt::format("it is not used, since {}", obstacle.what()),
                 "Export it with a signing_key whose public key is in trusted_keys"});
  } catch (const std::runtime_error& error) {
    section.add({Level::failure, "reach", error.what(), "Check the path, or copy the pack again"});
  }
}

}  // namespace

Section check_remote(const settings::Url& url, const remote::Context& context, Section& leases) {
  Section section{"remote", url.name};
  if (url.kind == Kind::pack) {
    check_pack(url, context, section);
  } else {
    RemoteCheck(url, context, section).run(leases);
  }
  return section;
}

}  // namespace hotstart::doctor
