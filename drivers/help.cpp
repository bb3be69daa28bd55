#include "drivers/command.h"

namespace helmholtz {
namespace {

std::string folded(const std::string& text, size_t indent) {
  constexpr size_t kWidth = 100;
  std::string result;
  size_t column = indent;
  for (const std::string& word : split(text, " ")) {
    const bool breaks = column > indent && column + 1 + word.size() > kWidth;
    if (breaks) result += '\n' + std::string(column = indent, ' ');
    const std::string piece = column > indent ? ' ' + word : word;
    result += piece;
    column += piece.size();
  }
  return result;
}

std::string help_line(const std::string& name, const std::string& syntax, const std::string& help) {
  constexpr size_t kColumn = 30;
  std::string head = fmt::format("  --{} {}", name, syntax);
  head += head.size() < kColumn ? std::string(kColumn - head.size(), ' ')
                                : '\n' + std::string(kColumn, ' ');
  return head + folded(help, kColumn) + '\n';
}

}  // namespace

std::string help_text(const Command& command) {
  std::string text = fmt::format("Usage: helmholtz {}\n\n{}\n\nExamples:\n", command.usage,
                                 folded(command.purpose, 0));
  for (const std::string& example : command.examples)
    text += fmt::format("  helmholtz {}\n", example);
  if (!command.flags.empty()) text += "\nOptions:\n";
  for (const Flag& flag : command.flags) text += help_line(flag.name, flag.syntax, flag.help);
  if (!command.takes_settings) return text;
  std::string section;
  for (const Option& option : all_options()) {
    if (section != option.section) text += fmt::format("\n{}:\n", section = option.section);
    const std::string& fallback = option.fallback.words;
    text += help_line(option.name, option.value.syntax,
                      option.help +
                          (option.condition.holds ? ". Applies " + option.condition.words : "") +
                          (fallback.empty() ? "" : " [" + fallback + "]"));
  }
  return text;
}

}  // namespace helmholtz
