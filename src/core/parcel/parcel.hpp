#pragma once

// A parcel is an entry as it travels to a remote or into a pack. See docs/reference/format.md.
//
//   parcel  = ParcelHeader payload
//   payload = the entry, as it is or as one zstd frame, before which a skippable one gives its
//   compile time
//
// The signature covers the header, which holds the key and the payload's SHA-256. So a forgery is
// refused at its first bytes, and no forged byte reaches the decompressor.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/encoding/sha256.hpp"
#include "core/entry/spool.hpp"
#include "core/parcel/trust.hpp"

struct ZSTD_DCtx_s;  // NOLINT(readability-identifier-naming)

namespace hotstart::parcel {

/// What it takes to read parcels.
struct Context {
  Trust trust;
  std::uint64_t largest_entry = 0;
  entry::Spool::Place place;
};

enum class Codec : std::uint32_t { none, zstd };  // NOLINT(performance-enum-size): it is stored.

struct ParcelHeader {
  static constexpr std::array<char, 8> kMagic{'H', 'O', 'T', 'P', 'A', 'R', 'C', 'L'};
  static constexpr std::uint32_t kVersion = 1;

  std::array<char, 8> magic = kMagic;
  std::uint32_t version = kVersion;
  Codec codec = Codec::none;
  Digest key{};
  std::uint64_t entry_size = 0;
  std::uint64_t payload_size = 0;
  /// These three are zero if it is unsigned.
  Digest payload_digest{};
  settings::KeyBytes signer{};
  Signature signature{};

  /// Throws wire::Malformed unless `bytes` starts with a header for `key`, and Untrusted unless
  /// `trust` accepts its signature.
  static ParcelHeader parse(std::string_view bytes, const Digest& key, const Trust& trust);

  /// If `trust` is required, throws Untrusted unless `payload` is what was signed.
  void check_payload(std::string_view payload, const Trust& trust) const;
};
static_assert(sizeof(ParcelHeader) == 192);

/// The parcel of an entry, signed if `trust` can sign. An entry that `codec` would hardly shrink
/// goes as it is.
entry::Spool wrap(const entry::Blob& blob, Codec codec, const Trust& trust,
                  const entry::Spool::Place& place);

/// Turns a parcel that comes in pieces into a verified entry, in bounded memory if it has a place.
/// Throws wire::Malformed, Untrusted and os::Error. It borrows its arguments.
class Unwrapper {
 public:
  Unwrapper(const Digest& key, const Trust& trust, std::uint64_t largest_entry,
            const entry::Spool::Place& place) noexcept
      : key_(key), trust_(trust), largest_entry_(largest_entry), place_(place) {}

  /// Of the payload, and not yet verified.
  struct Progress {
    std::uint64_t received = 0;
    std::uint64_t missing = 0;
    /// Zero if it is not known.
    double compile_seconds = 0;
  };

  void feed(std::string_view bytes);
  [[nodiscard]] Progress progress() const;
  entry::BlobPtr finish() &&;

 private:
  struct Free {
    void operator()(ZSTD_DCtx_s* context) const noexcept;
  };

  void begin();
  void decode(std::string_view payload);

  const Digest& key_;
  const Trust& trust_;
  std::uint64_t largest_entry_;
  const entry::Spool::Place& place_;

  std::string header_bytes_;
  std::optional<ParcelHeader> header_;
  std::uint64_t received_ = 0;
  std::string payload_start_;
  /// A compressed payload waits here until its digest is known to be the signed one.
  std::optional<entry::Spool> unchecked_;
  std::unique_ptr<ZSTD_DCtx_s, Free> decoder_;
  std::optional<os::Buffer> chunk_;
  std::optional<entry::Spool> entry_;
};

}  // namespace hotstart::parcel
