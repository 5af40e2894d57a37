// What compilers and build tools read and leave behind, and what is stored of that.

#include <elf.h>

#include "adapters/directory/equipment.hpp"
#include "adapters/directory/ninja_builds.hpp"
#include "adapters/directory/ninja_files.hpp"
#include "adapters/exec/nvcc_names.hpp"
#include "adapters/exec/outputs.hpp"
#include "core/entry/draft.hpp"
#include "core/entry/entry_data.hpp"
#include "parser.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::fuzz {
namespace {

void parse_trace(std::string_view input) {
  std::string again;
  may_refuse<wire::Malformed>([&] { again = toolchain::Trace::parse(input).encode(); });
  require(again.empty() || toolchain::Trace::parse(again).encode() == again);
}

std::string sample_trace() {
  toolchain::Trace trace;
  trace.programs = trace.outputs = {"a", "b"};
  trace.inputs.present.insert("c");
  trace.inputs.statuses.emplace("d", "e");
  return trace.encode();
}

toolchain::Roots sample_roots() { return toolchain::Roots({}, {scratch()}); }

/// It restores nothing, since the input could name any file.
void parse_outputs(std::string_view input) {
  const Files files{{"outputs", input}};
  const Entry entry = entry::make_entry(entry::Draft(sample_key(), files, {}, {}).to_memory(), {});
  may_refuse<wire::Malformed>([&] {
    may_refuse<os::Error>([&] { exec::can_restore(entry, sample_roots(), exec::Modes::stored); });
  });
}

std::string sample_outputs() {
  std::string list;
  wire::put_number(list, 1);
  wire::put_string(list, sample_roots().abstract_argument(scratch() / "k.d"));
  wire::put_string(list, "");
  wire::put_number(list, 0644);
  return list;
}

/// As a command's input and its output, for a compiler and for any other program.
void parse_observed(std::string_view input) {
  const std::string path = write_file(scratch() / "k.sh", input);
  const std::string twin = write_file(scratch() / "twin.h", input);
  for (const bool is_compiler : {false, true}) {
    toolchain::Toolchain program;
    program.command = {"cc"};
    program.prefix = "/usr";
    toolchain::Roots roots = sample_roots();
    toolchain::Observer observer(program, program.command, roots);
    program.is_compiler = is_compiler;  // Only now, since a filter takes long to build.
    if (is_compiler) observer.share_line_info();
    observer.trace().inputs.present = {path, twin};
    Files files;
    may_refuse<toolchain::Uncacheable>([&] {
      observer.examine_inputs(files);
      observer.examine_output_file(path, files);
      require(roots.concrete(roots.abstract_output(input)) == input);
    });
  }
}

void parse_object(std::string_view input) {
  const std::string plain = exec::without_nvccs_names(input);
  require(plain == input || input.find("tmpxft_") != std::string_view::npos);
}

std::string sample_object() {
  constexpr std::string_view kNames(".debug_str\0tmpxft_00000001_00000000-6_k\0", 40);
  Elf64_Ehdr header{};
  std::ranges::copy(std::string_view(ELFMAG), header.e_ident);
  header.e_shoff = sizeof header;
  header.e_shnum = 2;
  Elf64_Shdr section{};
  section.sh_offset = sizeof header + (2 * sizeof section);
  section.sh_size = kNames.size();
  std::string object = std::string(wire::bytes_of(header)).append(wire::bytes_of(section));
  section.sh_name = 11;
  return object.append(wire::bytes_of(section)).append(kNames);
}

/// As each of a build's files.
void parse_ninja(std::string_view input) {
  const std::string text(input);
  directory::is_self_contained(text);
  may_refuse<wire::Malformed>([&] { directory::logged_outputs(text); });
  may_refuse<wire::Malformed>([&] { directory::discovered_paths(text); });
  write_file(scratch() / ".hotstart-seal", input);
  require(directory::NinjaBuilds(scratch()).verify(".ninja_log") == nullptr);
}

void parse_job_script(std::string_view input) {
  const std::string path = write_file(scratch() / "job.sh", input);
  ::clearenv();
  directory::reachable_programs({path}, scratch());
}

}  // namespace

std::vector<Parser> build_parsers() {
  return {
      {"trace", parse_trace, {sample_trace()}},
      {"outputs", parse_outputs, {sample_outputs()}},
      {"observed",
       parse_observed,
       {"#!/bin/sh\n#pragma once\n#include \"/dev/null\"\n$RANK __FILE__ pwd " +
            scratch().native() + "/k.c:1",
        sample_object()}},
      {"object", parse_object, {sample_object()}},
      {"ninja",
       parse_ninja,
       {"rule cc\n  depfile = a\n  deps = gcc\n", "# v5\n1\t2\t1700000000000000000\ta.o\tf\n",
        std::string("# ninjadeps\n\4\0\0\0\x08\0\0\0a.h\0\xff\xff\xff\xff", 28),
        std::string(64, 'a') + "  a.o\n"}},
      {"script", parse_job_script, {"CC=a/cc; exec \"b/c\" --d=e:f\n"}},
  };
}

}  // namespace hotstart::fuzz
