#include "cli/report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/encoding/readable.hpp"
#include "base/os/clock.hpp"
#include "cli/terminal.hpp"

namespace hotstart::cli {
namespace {

struct Cell {
  std::string text;
  bool right_aligned = false;

  /// In characters, which for most scripts is columns.
  [[nodiscard]] std::size_t width() const {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
  }
};

using Grid = std::vector<std::vector<Cell>>;

struct CellOf {
  Report::Seconds now;

  Cell operator()(std::monostate /*none*/) const { return {"-"}; }
  Cell operator()(bool flag) const { return {flag ? "yes" : "no"}; }
  Cell operator()(std::uint64_t count) const { return {readable_count(count), true}; }
  Cell operator()(const std::string& text) const { return {printable(text)}; }
  Cell operator()(Report::Size size) const { return {readable_size(size.bytes), true}; }
  Cell operator()(Report::Seconds time) const { return {readable_duration(time), true}; }
  Cell operator()(Report::Moment moment) const {
    return {readable_age(now - moment.since_1970), true};
  }
  Cell operator()(Report::Share share) const {
    return {fmt::format("{:.1f}%", share.fraction * 100), true};
  }
  Cell operator()(const Report::Abbreviated& whole) const {
    return {printable(std::string_view(whole.text).substr(0, whole.shown))};
  }
};

std::string aligned(const Grid& grid) {
  // One very long name should not push every other row's cells off the screen.
  constexpr std::size_t kWidestColumn = 60;
  std::vector<std::size_t> widths(grid.front().size());
  for (const auto& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].width() <= kWidestColumn) widths[i] = std::max(widths[i], row[i].width());
    }
  }
  std::string text;
  for (const auto& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], row[i].width()), ' ');
      if (i != 0) text += "  ";
      if (row[i].right_aligned) text += padding;
      text += row[i].text;
      if (!row[i].right_aligned && i + 1 != row.size()) text += padding;
    }
    text += '\n';
  }
  return text;
}

Grid grid_of(const std::vector<Report::Fact>& facts, CellOf cell_of) {
  Grid grid;
  for (const auto& [name, datum] : facts) {
    grid.push_back({{std::string(name.label)}, {std::visit(cell_of, datum).text}});
  }
  return grid;
}

Grid grid_of(const Report::Table& table, CellOf cell_of) {
  Grid grid(table.rows.size() + 1);
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].label.empty()) continue;  // It is only for JSON.
    grid.front().push_back({std::string(table.columns[column].label)});
    bool right_aligned = false;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      grid[row + 1].push_back(std::visit(cell_of, table.rows[row][column]));
      right_aligned = right_aligned || grid[row + 1].back().right_aligned;
    }
    for (auto& row : grid) row.back().right_aligned = right_aligned;
  }
  return grid;
}

using Json = nlohmann::ordered_json;

struct JsonOf {
  Json operator()(std::monostate /*none*/) const { return nullptr; }
  /// A flag, a count or a text.
  Json operator()(const auto& plain) const { return plain; }
  Json operator()(Report::Size size) const { return size.bytes; }
  Json operator()(Report::Seconds time) const { return time.count(); }
  Json operator()(Report::Moment moment) const { return moment.since_1970.count(); }
  Json operator()(Report::Share share) const { return share.fraction; }
  Json operator()(const Report::Abbreviated& whole) const { return whole.text; }
};

}  // namespace

std::string as_text(const Report& report, Report::Seconds now) {
  std::string text;
  if (!report.facts.empty()) text = aligned(grid_of(report.facts, {now}));
  const Palette paint;
  for (const Report::Table& table : report.tables) {
    if (table.rows.empty()) continue;
    const std::string lines = aligned(grid_of(table, {now}));
    const std::size_t heading = lines.find('\n');
    if (!text.empty()) text += '\n';
    text += paint(Palette::Style::bold, lines.substr(0, heading)) + lines.substr(heading);
  }
  return text;
}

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

Command reporting_command(std::string name, std::string summary, std::vector<Parameter> parameters,
                          std::function<Report()> make, std::string_view examples) {
  const auto json = std::make_shared<bool>(false);
  parameters.push_back(json_flag(*json));
  return {.name = std::move(name),
          .summary = std::move(summary),
          .parameters = std::move(parameters),
          .run =
              [json, make = std::move(make)] {
                const Report report = make();
                print_output(*json ? as_json(report) : as_text(report, os::wall_now()));
                if (!report.remark.empty()) print_message(report.remark);
                return report.failed ? kFailure : kSuccess;
              },
          .examples = examples};
}

}  // namespace hotstart::cli
