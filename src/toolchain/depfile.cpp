#include "toolchain/depfile.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Words parse() && {
    while (!rest_.empty()) step();
    end_line();
    return std::move(prerequisites_);
  }

 private:
  void step() {
    if (rest_.starts_with('\\')) {
      backslashes();
    } else if (skip("$$")) {
      word_ += '$';
    } else if (skip("\n")) {
      end_line();
    } else if (word_.empty() && rest_.starts_with('#')) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (!after_colon_ && skip(":")) {
      while (skip(":")) continue;
      word_.clear();
      after_colon_ = true;
    } else if (is_blank(rest_.front())) {
      rest_.remove_prefix(1);
      end_word();
    } else {
      take();
    }
  }

  // Backslashes are doubled only before a blank. Elsewhere they stand for themselves, and the last
  // one escapes a newline, `#` or `:`.
  void backslashes() {
    const std::size_t count = std::min(rest_.find_first_not_of('\\'), rest_.size());
    rest_.remove_prefix(count);
    if (skip("\n") || skip("\r\n")) {
      word_.append(count - 1, '\\');
      end_word();
    } else if (!rest_.empty() && is_blank(rest_.front())) {
      word_.append(count / 2, '\\');
      if (count % 2 == 1) take();
    } else if (rest_.starts_with('#') || rest_.starts_with(':')) {
      word_.append(count - 1, '\\');
      take();
    } else {
      word_.append(count, '\\');
    }
  }

  bool skip(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    if (found) rest_.remove_prefix(prefix.size());
    return found;
  }

  void take() {
    word_ += rest_.front();
    rest_.remove_prefix(1);
  }

  void end_word() {
    if (word_.empty()) return;
    if (!after_colon_) {
      target_ = word_;
    } else if (word_ != "|") {
      prerequisites_.push_back(word_);
    }
    word_.clear();
  }

  void end_line() {
    end_word();
    if (!after_colon_ && !target_.empty()) {
      throw Uncacheable("the depfile has no ':' after '" + target_ + "'");
    }
    target_.clear();
    after_colon_ = false;
  }

  std::string_view rest_;
  std::string word_;
  std::string target_;
  bool after_colon_ = false;
  Words prerequisites_;
};

}  // namespace

Words parse_depfile(std::string_view text) { return Parser(text).parse(); }

}  // namespace hotstart::toolchain
