#include "adapters/orc/keys.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <array>
#include <string>
#include <vector>

#include "adapters/orc/flags.hpp"
#include "hotstart/detail/build_id.hpp"
#include "hotstart/detail/unstored.hpp"
#include "hotstart/error.hpp"
#include "llvm-c/Core.h"

namespace hotstart::jit::orc {
namespace {

static_assert(LLVM_VERSION_MAJOR == 19, "codegen_options lists the options of this version");

/// The version alone would miss a distribution's patches. The build ID describes the code that is
/// loaded, whatever has since become of its file, and costs no read of 130 MB.
Value llvm_identity() {
  const auto [path, id] = detail::library_at(reinterpret_cast<const void*>(&LLVMGetVersion));
  std::array<unsigned, 3> version{};
  LLVMGetVersion(&version[0], &version[1], &version[2]);
  return Value::list({version, id.empty() ? Value(File(path)) : Value(id)});
}

/// All that can reach an object file. The structs have padding and pointers, so they are not bytes.
Value codegen_options(const llvm::TargetOptions& all) {
  const llvm::MCTargetOptions& mc = all.MCOptions;
  std::string numbers;
  const auto put = [&](auto... each) {
    ((numbers += std::to_string(static_cast<long>(each)) + ' '), ...);
  };
  put(all.BinutilsVersion.first, all.BinutilsVersion.second, all.UnsafeFPMath, all.NoInfsFPMath,
      all.NoNaNsFPMath, all.NoTrappingFPMath, all.NoSignedZerosFPMath, all.ApproxFuncFPMath,
      all.EnableAIXExtendedAltivecABI, all.HonorSignDependentRoundingFPMathOption, all.NoZerosInBSS,
      all.GuaranteedTailCallOpt, all.StackSymbolOrdering, all.EnableFastISel, all.EnableGlobalISel,
      all.GlobalISelAbort, all.SwiftAsyncFramePointer, all.UseInitArray, all.DisableIntegratedAS,
      all.FunctionSections, all.DataSections, all.IgnoreXCOFFVisibility, all.XCOFFTracebackTable,
      all.UniqueSectionNames, all.UniqueBasicBlockSectionNames, all.SeparateNamedSections,
      all.TrapUnreachable, all.NoTrapAfterNoreturn, all.TLSSize, all.EmulatedTLS, all.EnableTLSDESC,
      all.EnableIPRA, all.EmitStackSizeSection, all.EnableMachineOutliner,
      all.EnableMachineFunctionSplitter, all.SupportsDefaultOutlining, all.EmitAddrsig,
      all.BBAddrMap, all.BBSections, all.EmitCallSiteInfo, all.SupportsDebugEntryValues,
      all.EnableDebugEntryValues, all.ValueTrackingVariableLocations, all.ForceDwarfFrameSection,
      all.XRayFunctionIndex, all.DebugStrictDwarf, all.Hotpatch, all.PPCGenScalarMASSEntries,
      all.JMCInstrument, all.EnableCFIFixup, all.MisExpect, all.XCOFFReadOnlyPointers,
      all.LoopAlignment, all.FloatABIType, all.AllowFPOpFusion, all.ThreadModel, all.EABIVersion,
      all.DebuggerTuning, all.ExceptionModel);
  put(mc.MCRelaxAll, mc.MCNoExecStack, mc.MCFatalWarnings, mc.MCNoTypeCheck, mc.MCSaveTempLabels,
      mc.MCIncrementalLinkerCompatible, mc.FDPIC, mc.Dwarf64, mc.Crel, mc.X86RelaxRelocations,
      mc.X86Sse2Avx, mc.EmitDwarfUnwind, mc.DwarfVersion, mc.MCUseDwarfDirectory,
      mc.CompressDebugSections, mc.EmitCompactUnwindNonCanonical);
  const auto& sections = all.BBSectionsFuncListBuf;
  return Value::list({numbers, all.getRawFPDenormalMode().str(), all.getRawFP32DenormalMode().str(),
                      sections ? sections->getBuffer().str() : "", all.ObjectFilenameForDebug,
                      mc.ABIName, mc.AssemblyLanguage, mc.SplitDwarfFile});
}

/// Whether assembly in the printed module has `.incbin` or `.include`.
bool reads_files(llvm::StringRef text) {
  for (std::size_t at = 0; (at = text.find("asm ", at)) != llvm::StringRef::npos;) {
    const llvm::StringRef line = text.substr(at).split('\n').first;
    if (line.contains_insensitive(".incbin") || line.contains_insensitive(".include")) return true;
    at += line.size();
  }
  return false;
}

}  // namespace

Value pipeline_value(const std::string& passes) {
  std::vector<Value> files;
  for (llvm::StringRef rest = passes; !(rest = rest.split('=').second).empty();) {
    const std::string word = rest.substr(0, rest.find_first_of(";>")).str();
    if (llvm::sys::fs::is_regular_file(word)) files.emplace_back(File(word));
  }
  return files.empty() ? Value(passes) : Value::list({passes, Value::list(files)});
}

Key machine_key(const llvm::TargetMachine& machine, const Value& passes, const Value& extra) {
  return Key("orc", {{"triple", machine.getTargetTriple().str()},
                     {"cpu", machine.getTargetCPU().str()},
                     {"features", machine.getTargetFeatureString().str()},
                     {"level", machine.getOptLevel()},
                     {"relocation_model", machine.getRelocationModel()},
                     {"code_model", machine.getCodeModel()},
                     {"options", codegen_options(machine.Options)},
                     {"llvm", llvm_identity()},
                     {"passes", passes},
                     {"extra", extra}});
}

// Bitcode is quicker to write than text. But it lists every kind of metadata that the context has
// met, and compiles add to those, so a cold run and a warm one would differ in their later keys.
std::optional<Key> module_key(Cache& cache, const Key& machine, llvm::Module& module) {
  if (llvm::Error error = module.materializeAll()) {
    throw Error("cannot read the module " + module.getModuleIdentifier() + ": " +
                llvm::toString(std::move(error)));
  }
  llvm::SmallString<0> printed;
  llvm::raw_svector_ostream stream(printed);
  module.print(stream, nullptr);

  llvm::StringRef text = printed;
  for (const llvm::StringRef path_line : {"; ModuleID = ", "source_filename = "}) {
    if (text.starts_with(path_line)) text = text.split('\n').second;
  }
  const Flags flags = current_flags();
  if (reads_files(text)) {
    detail::report_unstored(cache, machine.name(), "its assembly reads a file");
  } else if (!flags.unreadable.empty()) {
    detail::report_unstored(cache, machine.name(),
                            "the value of LLVM's flag -" + flags.unreadable + " cannot be read");
  } else {
    return machine.with("flags", flags.values).with("module", std::string_view(text));
  }
  return std::nullopt;
}

}  // namespace hotstart::jit::orc
