#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace hotstart::key {

/// Who made a key, for statistics. The numbers are stored, so new ones go at the end.
enum class Adapter : std::uint8_t {
  other,
  torch,
  triton,
  jax,
  numba,
  xla,
  neuron,
  jit_cache,
  exec,
  shared_library,
  object_store,
  orc,
  nvrtc,
  opencl,
  directory,
};

inline constexpr auto kAdapterNames = std::to_array<std::string_view>(
    {"other", "torch", "triton", "jax", "numba", "xla", "neuron", "jit_cache", "exec",
     "shared_library", "object_store", "orc", "nvrtc", "opencl", "directory"});

constexpr std::string_view name_of(Adapter adapter) {
  return kAdapterNames.at(static_cast<std::size_t>(adapter));
}

/// The adapter that the key's name starts with, up to a dot or a dash. `bytes` is a key's record,
/// or the start of an entry, and may be cut short or damaged.
Adapter adapter_of(std::string_view bytes) noexcept;

}  // namespace hotstart::key
