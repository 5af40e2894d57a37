#include "toolchain/tracer/trace.hpp"

#include "base/encoding/wire.hpp"

namespace hotstart::toolchain {
namespace {

void put_all(std::string& bytes, const auto& texts) {
  wire::put_number(bytes, texts.size());
  for (const std::string& text : texts) wire::put_string(bytes, text);
}

void take_all(wire::Reader& reader, auto& texts) {
  for (auto count = reader.number(); count > 0; --count) {
    texts.insert(texts.end(), std::string(reader.string()));
  }
}

}  // namespace

std::string Trace::encode() const {
  std::string bytes;
  wire::put_string(bytes, obstacle);
  for (const bool flag : {must_run_again, tracer_stays, asked_for_host_name})
    wire::put_number(bytes, flag ? 1 : 0);
  for (const Words* words : {&programs, &outputs, &rewritten, &updated, &appended})
    put_all(bytes, *words);
  for (const auto* paths : {&inputs.present, &inputs.absent}) put_all(bytes, *paths);
  for (const auto* seen : {&inputs.statuses, &inputs.listings, &inputs.contents}) {
    wire::put_number(bytes, seen->size());
    for (const auto& [path, text] : *seen) {
      wire::put_string(bytes, path);
      wire::put_string(bytes, text);
    }
  }
  return bytes;
}

Trace Trace::parse(std::string_view bytes) {
  wire::Reader reader(bytes);
  Trace trace;
  trace.obstacle = reader.string();
  for (bool* flag : {&trace.must_run_again, &trace.tracer_stays, &trace.asked_for_host_name})
    *flag = reader.number() != 0;
  for (Words* words :
       {&trace.programs, &trace.outputs, &trace.rewritten, &trace.updated, &trace.appended}) {
    take_all(reader, *words);
  }
  for (auto* paths : {&trace.inputs.present, &trace.inputs.absent}) take_all(reader, *paths);
  for (auto* seen : {&trace.inputs.statuses, &trace.inputs.listings, &trace.inputs.contents}) {
    for (auto count = reader.number(); count > 0; --count) {
      const std::string_view path = reader.string();
      seen->emplace(path, reader.string());
    }
  }
  return trace;
}

}  // namespace hotstart::toolchain
