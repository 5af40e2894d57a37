// The CPU is described by what its instruction set offers, not by its model, so that a fleet of
// like machines shares entries. Features that steer only the kernel, such as mitigations, are left
// out: they differ with the microcode.

#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "hotstart/value.hpp"

namespace hotstart {
namespace {

#if defined(__x86_64__)

enum Register : std::uint8_t { eax, ebx, ecx, edx };

/// One word of CPUID. `names` has a word for each bit from bit 0: "-" is no part of the instruction
/// set, and "?" is unassigned today, so it counts under its position if a later CPU sets it.
struct FeatureWord {
  unsigned leaf;
  unsigned subleaf;
  Register word;
  std::string_view names;
};

constexpr auto kFeatureWords = std::to_array<FeatureWord>({
    {1, 0, ecx,
     "sse3 pclmul - - - - - - - ssse3 - - fma cx16 - - - - - sse4.1 sse4.2 - movbe popcnt - aes "
     "xsave - avx f16c rdrnd"},
    {7, 0, ebx,
     "fsgsbase - - bmi hle avx2 - - bmi2 - - rtm - - - - avx512f avx512dq rdseed adx - avx512ifma "
     "- clflushopt clwb - avx512pf avx512er avx512cd sha avx512bw avx512vl"},
    {7, 0, ecx,
     "prefetchwt1 avx512vbmi - - - waitpkg avx512vbmi2 - gfni vaes vpclmulqdq avx512vnni "
     "avx512bitalg - avx512vpopcntdq - - - - - - - rdpid - - cldemote - movdiri movdir64b"},
    {7, 0, edx,
     "- - avx5124vnniw avx5124fmaps - - - - avx512vp2intersect - - - - - serialize - tsxldtrk - - "
     "- - - amx-bf16 avx512fp16 amx-tile amx-int8"},
    {7, 1, eax,
     "sha512 sm3 sm4 raoint avxvnni avx512bf16 - cmpccxadd - - - - - ? ? ? ? - - - - amx-fp16 - "
     "avxifma ? ? - - ? ? - movrs"},
    {7, 1, edx,
     "? ? ? ? avxvnniint8 avxneconvert ? ? amx-complex ? avxvnniint16 ? ? ? prefetchi - ? - - "
     "avx10 "
     "? apx ? - ? ? ? ? ? ? ? ?"},
    {0x1e, 1, eax, "- - - - amx-fp8 amx-transpose amx-tf32 amx-avx512 amx-movrs ? ? ? ? ? ? ?"},
    {0x80000001, 0, ecx, "sahf - - - - lzcnt sse4a - prfchw - - xop - - - - fma4 - - - - tbm"},
});

/// CPUID traps under a hypervisor, so each leaf is asked for once.
class Cpuid {
 public:
  unsigned read(unsigned leaf, unsigned subleaf, Register word) {
    if (leaf > (leaf >= 0x80000000 ? last_extended_leaf_ : last_leaf_)) return 0;
    if (leaf != leaf_ || subleaf != subleaf_) {
      __cpuid_count(leaf, subleaf, words_[eax], words_[ebx], words_[ecx], words_[edx]);
      leaf_ = leaf;
      subleaf_ = subleaf;
    }
    return words_.at(word);
  }

 private:
  unsigned last_leaf_ = __get_cpuid_max(0, nullptr);
  unsigned last_extended_leaf_ = __get_cpuid_max(0x80000000, nullptr);
  unsigned leaf_ = 0;
  unsigned subleaf_ = 0;
  std::array<unsigned, 4> words_{};
};

/// The register sets that the kernel saves, without which their instructions fault.
unsigned enabled_state(Cpuid& cpuid) {
  if ((cpuid.read(1, 0, ecx) & bit_OSXSAVE) == 0) return 0;
  unsigned low = 0;   // NOLINT(misc-const-correctness): the instruction writes it.
  unsigned high = 0;  // NOLINT(misc-const-correctness)
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  constexpr unsigned kAvxAvx512AmxApx = 0x4 | 0xe0 | 0x60000 | 0x80000;
  return low & kAvxAvx512AmxApx;
}

std::string cpu_features() {
  Cpuid cpuid;
  std::string features = fmt::format("xcr0={:x}", enabled_state(cpuid));
  for (const FeatureWord& source : kFeatureWords) {
    const unsigned bits = cpuid.read(source.leaf, source.subleaf, source.word);
    std::string_view names = source.names;
    for (unsigned bit = 0; !names.empty(); ++bit) {
      const std::string_view name = names.substr(0, names.find(' '));
      names.remove_prefix(std::min(name.size() + 1, names.size()));
      if (((bits >> bit) & 1) == 0 || name == "-") continue;
      features += ' ';
      features += name != "?" ? std::string(name)
                              : fmt::format("cpuid.{:x}.{}.{}.{}", source.leaf, source.subleaf,
                                            static_cast<unsigned>(source.word), bit);
    }
  }
  if (const unsigned version = cpuid.read(0x24, 0, ebx) & 0xff) {
    features += fmt::format(" avx10.{}", version);
  }
  return features;
}

#else

std::string cpu_features() {
  std::string features =
      fmt::format("hwcap={:x} hwcap2={:x}", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#if defined(__aarch64__)
  if (const int vector = prctl(PR_SVE_GET_VL); vector > 0) {
    features += fmt::format(" sve={}", 8 * (vector & PR_SVE_VL_LEN_MASK));
  }
#endif
  return features;
}

#endif

std::string architecture() {
  utsname system{};
  uname(&system);
  return std::data(system.machine);
}

std::string libc_version() {
  std::array<char, 64> version{};
#ifdef _CS_GNU_LIBC_VERSION
  confstr(_CS_GNU_LIBC_VERSION, version.data(), version.size());
#endif
  return version[0] != '\0' ? version.data() : "not glibc";
}

}  // namespace

const Value& host() {
  static const auto* const description = new Value(
      Value::map({{"arch", architecture()}, {"cpu", cpu_features()}, {"libc", libc_version()}}));
  return *description;
}

}  // namespace hotstart
