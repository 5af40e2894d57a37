// `hotstart completion`: scripts for the shells, made from the table of commands.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "hotstart/error.hpp"

namespace hotstart::cli {
namespace {

/// What completes a value, by its placeholder. Any other is taken for a file.
struct Completer {
  std::string_view placeholder;
  std::string_view bash;
  std::string_view zsh;
};

constexpr Completer kFileCompleter{"", "file", "_files"};
constexpr auto kCompleters = std::to_array<Completer>({
    {"KEY", "key", "_hotstart_keys"},
    {"VAR", "export", "_parameters -g '*export*'"},
    {"PROGRAM", "command", "_command_names -e"},
    {"SHELL", "shell", "(bash zsh)"},
    {"NAME", "none", " "},
    {"TEXT", "none", " "},
    {"URL", "none", " "},
    {"TIME", "none", " "},
    {"N", "none", " "},
});

const Completer& completer_of(const Parameter& parameter) {
  const auto* const found =
      std::ranges::find(kCompleters, parameter.placeholder(), &Completer::placeholder);
  return found != kCompleters.end() ? *found : kFileCompleter;
}

constexpr std::string_view kBashEnd = R"sh(  esac

  local i
  for ((i = 2; i < COMP_CWORD; ++i)); do
    [[ ${COMP_WORDS[i]} == -- && $wraps ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((i + 1))
      return
    fi
    options='' kind=file
    ((COMP_CWORD > i + 1)) || kind=command
    break
  done
  if [[ $word == -* && $options || $wraps && $options && $kind == none && ! $is_value ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
    return
  fi
  case $kind in
    none) ;;
    file) compopt -o default ;;
    shell) mapfile -t COMPREPLY < <(compgen -W 'bash zsh' -- "$word") ;;
    key)
      mapfile -t COMPREPLY < <(
        compgen -W "$(hotstart ls 2>/dev/null | grep -oE '^[0-9a-f]+')" -- "$word")
      ;;
    command)
      compopt -o default
      mapfile -t COMPREPLY < <(compgen -c -- "$word")
      ;;
    *) mapfile -t COMPREPLY < <(compgen -A "$kind" -- "$word") ;;
  esac
}
complete -F _hotstart hotstart
)sh";

std::string bash_case(const Command& command) {
  std::string options = "--help";
  std::string_view operand = "none";
  std::string values;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_operand()) {
      operand = completer_of(parameter).bash;
      continue;
    }
    for (const std::string& spelling : parameter.spellings()) {
      options += fmt::format(" {}", spelling);
      if (parameter.is_flag()) continue;
      values += fmt::format("      [[ $previous != {} ]] || kind={} is_value=1\n", spelling,
                            completer_of(parameter).bash);
    }
  }
  const bool wraps = command.wrapped != nullptr;
  return fmt::format("    {})\n      options='{}{}' kind={}{}\n{}      ;;\n", command.name, options,
                     wraps ? " --" : "", operand, wraps ? " wraps=1" : "", values);
}

std::string bash_script(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += command.name + ' ';
    cases += bash_case(command);
  }
  return R"sh(_hotstart() {
  local word=$2 previous=$3 options='' kind=none wraps='' is_value=''
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W ')sh" +
         names + R"sh(--help --version' -- "$word")
    return
  fi
  # Bash splits --option=value into three words.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  case ${COMP_WORDS[1]} in
)sh" + cases +
         std::string(kBashEnd);
}

/// For the brackets of a specification of `_arguments`.
std::string zsh_description(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == ':' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string zsh_case(const Command& command) {
  std::vector<std::string> specifications{"--help[Print the help]"};
  for (const Parameter& parameter : command.parameters) {
    const std::string value =
        fmt::format(":{}:{}", parameter.placeholder(), completer_of(parameter).zsh);
    const std::string_view star = parameter.repeats() ? "*" : "";
    if (parameter.is_operand()) {
      specifications.push_back(fmt::format("{}{}", star, value));
      continue;
    }
    for (const std::string& spelling : parameter.spellings()) {
      specifications.push_back(
          fmt::format("{}{}{}[{}]{}", star, spelling, parameter.is_flag() ? "" : "=",
                      zsh_description(parameter.help), parameter.is_flag() ? "" : value));
    }
  }
  std::string text = fmt::format("    {})\n", command.name);
  if (command.wrapped != nullptr) text += "      _hotstart_wrapped && return\n";
  text += "      _arguments";
  for (const std::string& each : specifications) text += " \\\n        " + shell_word(each);
  return text + "\n      ;;\n";
}

std::string zsh_script(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += "\n      " + shell_word(command.name + ':' + command.summary);
    cases += zsh_case(command);
  }
  return R"sh(#compdef hotstart

_hotstart_keys() {
  local -a keys=(${(f)"$(hotstart ls 2>/dev/null | grep -oE '^[0-9a-f]+')"})
  compadd -a keys
}

_hotstart_wrapped() {
  local dashes=${words[(ie)--]}
  ((dashes < CURRENT)) || return 1
  shift $dashes words
  ((CURRENT -= dashes))
  _normal
  return 0
}

_hotstart() {
  if ((CURRENT == 2)); then
    local -a names=()sh" +
         names + R"sh(
    )
    [[ $PREFIX != -* ]] || names=('--help:Print the help' '--version:Print the version')
    _describe command names
    return
  fi
  shift words
  ((--CURRENT))
  case $words[1] in
)sh" + cases +
         R"sh(  esac
}

# It is either loaded from a directory in $fpath, or sourced.
if [[ $funcstack[1] == _hotstart ]]; then _hotstart "$@"; else compdef _hotstart hotstart; fi
)sh";
}

}  // namespace

Command completion_command(const std::vector<Command>& all) {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print the script with which a shell completes these commands",
          .parameters = {{"SHELL", "bash or zsh", shell.get()}},
          .run =
              [shell, &all] {
                if (*shell != "bash" && *shell != "zsh") {
                  throw UsageError("there is no completion for '" + *shell + "'. Name bash or zsh");
                }
                print_output(*shell == "bash" ? bash_script(all) : zsh_script(all));
                return kSuccess;
              },
          .examples =
              "# In ~/.bashrc\n"
              "source <(hotstart completion bash)\n"
              "# In ~/.zshrc, after compinit\n"
              "source <(hotstart completion zsh)\n"};
}

}  // namespace hotstart::cli
