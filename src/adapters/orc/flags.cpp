// LLVM can only print a flag's value, to standard output, and the types of most choices are private
// to it. But a flag's second base class holds the value, and the C++ ABI's type information says
// which class that is and where it lies.

#include "adapters/orc/flags.hpp"

#include <cxxabi.h>
#include <llvm-c/Core.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/CodeGen/RegAllocRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/xxhash.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>
#include <vector>

#include "hotstart/detail/build_id.hpp"
#include "hotstart/error.hpp"

namespace hotstart::jit::orc {
namespace {

namespace cl = llvm::cl;

static_assert(LLVM_VERSION_MAJOR == 19, "read_choice relies on the layout of this version");

template <class T>
T load(const void* base, std::ptrdiff_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(base) + offset, sizeof(T));
  return value;
}

/// A flag of LLVM's that names a file, such as a profile, stands for its content too. One of the
/// program's own may as well name its log.
Value text_value(const std::string& text, const void* storage) {
  if (!llvm::sys::fs::is_regular_file(text) ||
      detail::library_at(storage).path !=
          detail::library_at(reinterpret_cast<const void*>(&LLVMGetVersion)).path) {
    return text;
  }
  return Value::list({text, File(text)});
}

/// Of a flag that was not given and has its default, only a digest is kept. It is 0 for a zero.
using Reading = std::variant<std::uint64_t, Value>;
using Reader = Reading (*)(const void* storage, bool given);

template <class T>
std::uint64_t digest_of(const T& value) {
  if (value == T()) return 0;
  if constexpr (std::is_class_v<T>) {
    return llvm::xxh3_64bits(value);
  } else {
    return llvm::xxh3_64bits({reinterpret_cast<const char*>(&value), sizeof value});
  }
}

template <class T, bool IsElsewhere>
using SingleStorage = cl::opt_storage<T, IsElsewhere, std::is_class_v<T>>;

template <class T, bool IsElsewhere>
Reading read_single(const void* storage, bool given) {
  const auto& flag = *static_cast<const SingleStorage<T, IsElsewhere>*>(storage);
  const T& value = flag.getValue();
  const auto& initial = flag.getDefault();
  if (!given && (initial.hasValue() ? initial.compare(value) : value == T()))
    return digest_of(value);
  if constexpr (std::is_class_v<T>) {
    return text_value(value, storage);
  } else {
    return Value(value);
  }
}

template <class T>
Reading read_list(const void* storage, bool given) {
  const auto& flag = *static_cast<const cl::list_storage<T, bool>*>(storage);
  if (!given && flag.empty()) return std::uint64_t{0};
  std::vector<Value> items;
  for (const T& item : flag) {
    if constexpr (std::is_class_v<T>) {
      items.push_back(text_value(item, storage));
    } else {
      items.emplace_back(item);
    }
  }
  return Value::list(items);
}

/// The values of a choice are declared as `int`s. Its default comes two words later, after the
/// pointer to a virtual table. A narrower enum takes some padding along, which can only cost a
/// miss.
Reading read_choice(const void* storage, bool given) {
  const int value = load<int>(storage, 0);
  if (!given && value == load<int>(storage, 2 * sizeof(void*))) return digest_of(value);
  return Value(value);
}

template <class T, class... Others>
Reader reader_among(const std::type_info& storage) {
  if (storage == typeid(SingleStorage<T, false>)) return read_single<T, false>;
  if (storage == typeid(SingleStorage<T, true>)) return read_single<T, true>;
  if constexpr (!std::is_same_v<T, bool>) {
    if (storage == typeid(cl::list_storage<T, bool>)) return read_list<T>;
  }
  if constexpr (sizeof...(Others) > 0) {
    return reader_among<Others...>(storage);
  } else {
    return nullptr;
  }
}

/// Whether it is `opt_storage<T, false, false>` with a T that has a name. That is then an enum.
bool holds_choice(const std::type_info& storage) {
  constexpr std::string_view kStart = "N4llvm2cl11opt_storageI";
  const std::string_view name = storage.name();
  return name.starts_with(kStart) && name.ends_with("Lb0ELb0EEE") &&
         std::string_view("NZ123456789").find(name[kStart.size()]) != std::string_view::npos;
}

struct Layout {
  Reader read = nullptr;  ///< Null if the value cannot be read.
  std::ptrdiff_t offset = 0;
};

Layout layout_of(const std::type_info* flag) {
  const auto* const type = dynamic_cast<const abi::__vmi_class_type_info*>(flag);
  if (type == nullptr || type->__base_count != 2) return {};
  const abi::__base_class_type_info& base = *(std::begin(type->__base_info) + 1);
  const std::type_info& storage = *base.__base_type;
  const Reader read =
      reader_among<bool, unsigned, int, std::string, cl::boolOrDefault, char, long, unsigned long,
                   long long, unsigned long long, float, double>(storage);
  return {read == nullptr && holds_choice(storage) ? read_choice : read, base.__offset()};
}

/// Null for a class that was built with -fno-rtti, as Polly's and those of many programs are. On
/// those, `typeid` and `dynamic_cast` crash.
const std::type_info* type_of(const cl::Option* flag) {
  return load<const std::type_info*>(load<const void*>(flag, 0), -std::ptrdiff_t{sizeof(void*)});
}

/// Whatever a flag's class, this is its value, the start of its list, or its `cl::location`.
std::uintptr_t first_word(const cl::Option* flag) {
  return load<std::uintptr_t>(flag, sizeof(cl::Option));
}

/// LLVM's own flags are all there before this library is loaded.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LLVM throws nothing.
const auto kFirstWords = []() noexcept {
  llvm::DenseMap<const cl::Option*, std::uintptr_t> words;
  for (const auto& named : cl::SubCommand::getTopLevel().OptionsMap) {
    const cl::Option* const flag = named.getValue();
    if (layout_of(type_of(flag)).read == nullptr) words[flag] = first_word(flag);
  }
  return words;
}();

bool was_assigned(const cl::Option* flag) {
  const auto before = kFirstWords.find(flag);
  return before != kFirstWords.end() && before->second != first_word(flag);
}

/// `RegisterRegAlloc::setDefault` does what `-regalloc` does.
bool has_another_allocator() {
  const auto chosen = llvm::RegisterRegAlloc::getDefault();
  for (const auto* each = llvm::RegisterRegAlloc::getList(); each != nullptr;
       each = each->getNext()) {
    if (each->getCtor() == chosen) return each->getName() != "default";
  }
  return chosen != nullptr;
}

}  // namespace

Flags current_flags() {
  if (has_another_allocator()) return {{}, "regalloc"};
  llvm::DenseMap<const std::type_info*, Layout> layouts;
  std::uint64_t defaults = 0;  // A sum, since the flags come in any order.
  std::vector<std::pair<Value, Value>> values;
  for (const auto& named : cl::getRegisteredOptions()) {
    const cl::Option* const flag = named.getValue();
    const bool given = flag->getNumOccurrences() > 0;
    const auto [known, is_new] = layouts.try_emplace(type_of(flag));
    if (is_new) known->second = layout_of(known->first);
    const auto [read, offset] = known->second;
    if (read == nullptr) {
      if (given || was_assigned(flag)) return {{}, named.getKey().str()};
      continue;
    }
    try {
      Reading reading = read(reinterpret_cast<const char*>(flag) + offset, given);
      if (auto* const value = std::get_if<Value>(&reading)) {
        values.emplace_back(named.getKey().str(), std::move(*value));
      } else {
        defaults += std::get<0>(reading) * (llvm::xxh3_64bits(named.getKey()) | 1);
      }
    } catch (const UsageError&) {  // It names a file that cannot be read.
      return {{}, named.getKey().str()};
    }
  }
  values.emplace_back("(the defaults)", defaults);
  return {Value::map(std::move(values)), {}};
}

}  // namespace hotstart::jit::orc
