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
  std::optional<Section> section;
  for (const Option& option : all_options()) {
    constexpr std::array kHeadings{"Family", "Data", "Method", "Layers", "Learning", "Running"};
    if (std::exchange(section, option.section) != option.section)
      text += fmt::format("\n{}:\n", kHeadings.at(size_t(option.section)));
    std::string fallback = option.fallback.words;
    for (const Family* family : families()) {
      if (family->defaults.contains(option.name))
        fallback +=
            fmt::format("; for {}, {}", family->title, family->defaults.at(option.name).words);
    }
    const std::string& condition = option.condition.words;
    text += help_line(option.name, option.value.syntax,
                      option.help + (condition.empty() ? "" : ". Applies " + condition) +
                          (fallback.empty() ? "" : " [" + fallback + "]"));
  }
  return text;
}

}  // namespace helmholtz
