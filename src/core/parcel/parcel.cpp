#include "core/parcel/parcel.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>

#include "base/encoding/wire.hpp"

namespace hotstart::parcel {
namespace {

using wire::Malformed;

constexpr std::string_view kSignedPrefix = "hotstart parcel 1\n";
constexpr std::size_t kCodecChunk = 256 << 10;
/// Bounds the decoder's memory to 16 MiB. Our own frames need 2.
constexpr int kLargestWindowLog = 24;

/// A frame that every zstd decoder passes over. It tells a reader what the fetch is worth, long
/// before anything may be decompressed.
struct CompileTimeFrame {
  std::uint32_t magic = ZSTD_MAGIC_SKIPPABLE_START;
  std::uint32_t size = sizeof(std::uint64_t);
  std::uint64_t nanoseconds = 0;
};

std::string signed_message(const ParcelHeader& header) {
  return std::string(kSignedPrefix)
      .append(wire::bytes_of(header).substr(0, offsetof(ParcelHeader, signature)));
}

/// Appends the entry's frames. False as soon as they would save less than a thirty-second.
bool compress(const entry::Blob& blob, entry::Spool& out) {
  const CompileTimeFrame first{.nanoseconds = blob.header().compile_nanoseconds};
  out.append(wire::bytes_of(first));
  std::uint64_t limit = blob.size() - (blob.size() / 32) - sizeof first;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) return false;
  os::Buffer chunk = os::Buffer::allocate(kCodecChunk);
  const auto feed = [&](std::string_view bytes, ZSTD_EndDirective then) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer output{chunk.data(), kCodecChunk, 0};
      const std::size_t pending = ZSTD_compressStream2(context.get(), &output, &input, then);
      if (ZSTD_isError(pending) != 0 || output.pos > limit) return false;
      limit -= output.pos;
      out.append(chunk.view().substr(0, output.pos));
      more = then == ZSTD_e_end ? pending != 0 : input.pos < input.size;
    }
    return true;
  };
  ZSTD_CCtx_setPledgedSrcSize(context.get(), blob.size());
  const auto [start, rest] = blob.pieces();
  return rest.empty() ? feed(start, ZSTD_e_end)
                      : feed(start, ZSTD_e_continue) && feed(rest, ZSTD_e_end);
}

}  // namespace

ParcelHeader ParcelHeader::parse(std::string_view bytes, const Digest& key, const Trust& trust) {
  if (bytes.size() < sizeof(ParcelHeader)) {
    throw Malformed(fmt::format("it has only {} bytes", bytes.size()));
  }
  const auto header = wire::Reader(bytes).plain<ParcelHeader>();
  if (header.magic != kMagic) throw Malformed("it does not start as a parcel does");
  if (header.version != kVersion) throw Malformed("it has another format version");
  if (header.codec > Codec::zstd) throw Malformed("it has an unknown compression");
  if (header.key != key) throw Malformed("it belongs to another key");
  if (header.entry_size < sizeof(entry::Header) || header.payload_size > header.entry_size ||
      (header.codec == Codec::none && header.payload_size != header.entry_size)) {
    throw Malformed("its sizes are impossible");
  }
  if (trust.required()) trust.check(header.signer, signed_message(header), header.signature);
  return header;
}

void ParcelHeader::check_payload(std::string_view payload, const Trust& trust) const {
  if (trust.required() && Sha256::of(payload) != payload_digest) {
    throw Untrusted("its content is not what was signed");
  }
}

entry::Spool wrap(const entry::Blob& blob, Codec codec, const Trust& trust,
                  const entry::Spool::Place& place) {
  ParcelHeader header{.codec = codec, .key = blob.header().key, .entry_size = blob.size()};
  entry::Spool parcel(sizeof header + blob.size(), place);
  parcel.append(wire::bytes_of(header));
  if (codec == Codec::none || !compress(blob, parcel)) {
    header.codec = Codec::none;
    const auto [start, rest] = blob.pieces();
    parcel.write_at(sizeof header, start);
    parcel.write_at(sizeof header + start.size(), rest);
  }
  header.payload_size = parcel.size() - sizeof header;
  if (trust.can_sign()) {
    header.payload_digest = Sha256::of(parcel.view().substr(sizeof header));
    header.signer = trust.own_key();
    header.signature = trust.sign(signed_message(header));
  }
  parcel.write_at(0, wire::bytes_of(header));
  return parcel;
}

void Unwrapper::Free::operator()(ZSTD_DCtx* context) const noexcept { ZSTD_freeDCtx(context); }

void Unwrapper::begin() {
  header_ = ParcelHeader::parse(header_bytes_, key_, trust_);
  if (header_->entry_size > largest_entry_) {
    throw Malformed(fmt::format("it claims {} bytes, more than max_size", header_->entry_size));
  }
  entry_.emplace(header_->entry_size, place_);
  if (header_->codec == Codec::none) return;
  if (trust_.required()) unchecked_.emplace(header_->payload_size, place_);
  decoder_.reset(ZSTD_createDCtx());
  if (!decoder_) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(decoder_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
  chunk_.emplace(os::Buffer::allocate(std::min<std::uint64_t>(header_->entry_size, kCodecChunk)));
}

void Unwrapper::feed(std::string_view bytes) {
  if (!header_) {
    const std::string_view part = bytes.substr(0, sizeof(ParcelHeader) - header_bytes_.size());
    header_bytes_ += part;
    bytes.remove_prefix(part.size());
    if (header_bytes_.size() < sizeof(ParcelHeader)) return;
    begin();
  }
  if (bytes.size() > header_->payload_size - received_) {
    throw Malformed("it is longer than it says");
  }
  if (received_ < sizeof(entry::Header)) payload_start_ += bytes.substr(0, sizeof(entry::Header));
  received_ += bytes.size();
  if (unchecked_) {
    unchecked_->append(bytes);
  } else if (decoder_) {
    decode(bytes);
  } else {
    entry_->append(bytes);
  }
}

Unwrapper::Progress Unwrapper::progress() const {
  if (!header_) return {};
  std::uint64_t nanoseconds = 0;
  if (payload_start_.size() >= sizeof(entry::Header)) {
    wire::Reader start(payload_start_);
    if (header_->codec == Codec::none) {
      nanoseconds = start.plain<entry::Header>().compile_nanoseconds;
    } else if (const auto frame = start.plain<CompileTimeFrame>();
               frame.magic == CompileTimeFrame{}.magic) {
      nanoseconds = frame.nanoseconds;
    }
  }
  return {received_, header_->payload_size - received_, static_cast<double>(nanoseconds) / 1e9};
}

void Unwrapper::decode(std::string_view payload) {
  ZSTD_inBuffer input{payload.data(), payload.size(), 0};
  for (bool more = !payload.empty(); more;) {
    ZSTD_outBuffer output{chunk_->data(), chunk_->view().size(), 0};
    const std::size_t result = ZSTD_decompressStream(decoder_.get(), &output, &input);
    if (ZSTD_isError(result) != 0) {
      throw Malformed(fmt::format("it does not decompress: {}", ZSTD_getErrorName(result)));
    }
    if (output.pos > header_->entry_size - entry_->size()) {
      throw Malformed("it decompresses past its stated size");
    }
    entry_->append(chunk_->view().substr(0, output.pos));
    more = input.pos < input.size || (output.pos == output.size && result != 0);
  }
}

entry::BlobPtr Unwrapper::finish() && {
  if (!header_) begin();  // Which says that it is too short.
  if (received_ != header_->payload_size) {
    throw Malformed(fmt::format("it ends after {} of {} bytes", received_, header_->payload_size));
  }
  if (unchecked_) {
    header_->check_payload(unchecked_->view(), trust_);
    decode(unchecked_->view());
  } else if (!decoder_) {
    header_->check_payload(entry_->view(), trust_);
  }
  if (entry_->size() != header_->entry_size) {
    throw Malformed("it decompresses to less than its stated size");
  }
  return std::move(*entry_).into_blob(key_);
}

}  // namespace hotstart::parcel
