#include <nlohmann/json.hpp>

#include "cli/report.hpp"

namespace hotstart::cli {
namespace {

using Json = nlohmann::ordered_json;

struct JsonOf {
  Json operator()(std::monostate /*none*/) const { return nullptr; }
  Json operator()(bool flag) const { return flag; }
  Json operator()(std::uint64_t count) const { return count; }
  Json operator()(const std::string& text) const { return text; }
  Json operator()(Report::Size size) const { return size.bytes; }
  Json operator()(Report::Seconds time) const { return time.count(); }
  Json operator()(Report::Moment moment) const { return moment.since_1970.count(); }
  Json operator()(Report::Share share) const { return share.fraction; }
  Json operator()(const Report::Abbreviated& whole) const { return whole.text; }
};

}  // namespace

std::string as_json(const Report& report) {
  Json document = Json::object();
  for (const auto& [name, datum] : report.facts) {
    document[std::string(name.json)] = std::visit(JsonOf(), datum);
  }
  for (const Report::Table& table : report.tables) {
    Json& rows = document[std::string(table.json)] = Json::array();
    for (const auto& row : table.rows) {
      Json& object = rows.emplace_back();
      for (std::size_t column = 0; column < row.size(); ++column) {
        object[std::string(table.columns[column].json)] = std::visit(JsonOf(), row[column]);
      }
    }
  }
  return document.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace hotstart::cli
