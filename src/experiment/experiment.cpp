#include "experiment/experiment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/error.h"
#include "core/text.h"
#include "experiment/options.h"

namespace helmholtz {
namespace {

// A comment starts with # or ; after a blank, so that run#3 stays whole. Inside quotes, a doubled
// quote stands for itself.
std::string value_of_line(std::string_view text) {
  text = trim(text);
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::string quote(1, text[0]);
    size_t end = text.find(quote, 1);
    while (end != std::string_view::npos && text.substr(end + 1).starts_with(quote)) {
      end = text.find(quote, end + 2);
    }
    if (end == std::string_view::npos) refuse("a quote is not closed");
    const std::string_view rest = trim(text.substr(end + 1));
    if (rest.empty() || rest[0] == '#' || rest[0] == ';') {
      return replace_all(std::string(text.substr(1, end - 1)), quote + quote, quote);
    }
  }
  for (size_t i = 0; i < text.size(); ++i) {
    const bool marker = text[i] == '#' || text[i] == ';';
    if (marker && (i == 0 || text[i - 1] == ' ' || text[i - 1] == '\t')) text = text.substr(0, i);
  }
  return std::string(trim(text));
}

std::string quoted_if_needed(const std::string& value) {
  const bool plain = value.find_first_of("#;\"'") == std::string::npos && trim(value) == value;
  return plain ? value : '"' + replace_all(value, "\"", "\"\"") + '"';
}

std::string option_name(std::string_view text) {
  text = unquote(trim(text));
  if (text.starts_with("--")) text.remove_prefix(2);
  return replace_all(lower_case(text), "_", "-");
}

SweepAxis make_axis(const std::string& name, std::string_view values) {
  if (name == "seed") refuse("seeds are not swept: use --seeds");
  if (name == "from") refuse("parents are not swept: give a study as --from");
  if (find_option(name).role == Role::operational || find_option(name).role == Role::layout) {
    refuse("a sweep over {} would give the same results each time", name);
  }
  SweepAxis axis{name, {}};
  for (const std::string& value : split(values, ",")) {
    if (value.empty()) refuse("the sweep over {} has an empty value", name);
    axis.values.emplace_back(unquote(value));
  }
  return axis;
}

void read_line(std::string_view line, bool in_sweeps, Experiment& experiment,
               std::set<std::string>& seen) {
  const size_t equals = line.find_first_of("=:");
  if (equals == std::string_view::npos) refuse("expected 'name = value', not '{}'", excerpt(line));
  std::string name = option_name(line.substr(0, equals));
  const std::string value = value_of_line(line.substr(equals + 1));
  if (value.empty()) refuse("{} has no value", excerpt(name));
  if (name == "seeds") {
    experiment.seeds = value;
  } else if (name == "sweep" || in_sweeps) {
    experiment.sweeps.push_back(name == "sweep" ? parse_sweep(value) : make_axis(name, value));
    name = "the sweep over " + experiment.sweeps.back().name;
  } else {
    Settings scratch{.family = families().front()};
    const Option& option = find_option(name);
    in_context(name, [&] { option.value.read(scratch, value); });
    experiment.given[name] = value;
  }
  if (!seen.insert(name).second) refuse("{} is given twice", name);
}

}  // namespace

SweepAxis parse_sweep(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    refuse("'{}' is not a sweep such as rate=0.1,0.01", excerpt(text));
  return make_axis(option_name(text.substr(0, equals)), text.substr(equals + 1));
}

Experiment parse_ini(std::string_view text, std::string_view origin) {
  if (text.find('\0') != std::string_view::npos) {
    refuse("{}: this is not UTF-8 text; save it as that, not as UTF-16", origin);
  }
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  const std::string lines = replace_all(replace_all(std::string(text), "\r\n", "\n"), "\r", "\n");
  Experiment experiment;
  std::set<std::string> seen;
  bool in_sweeps = false;
  size_t number = 0;
  for (const std::string& line : split(lines, "\n")) {
    ++number;
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      in_sweeps = lower_case(trim(line.substr(1))).starts_with("sweep");
    } else {
      in_context(fmt::format("{}, line {}", origin, number),
                 [&] { read_line(line, in_sweeps, experiment, seen); });
    }
  }
  return experiment;
}

std::string format_ini(const Experiment& experiment) {
  std::string text;
  for (const Option& option : all_options()) {
    const auto found = experiment.given.find(option.name);
    if (found == experiment.given.end() || found->second.empty()) continue;
    text += fmt::format("{} = {}\n", option.name, quoted_if_needed(found->second));
  }
  if (!experiment.seeds.empty()) text += fmt::format("seeds = {}\n", experiment.seeds);
  if (!experiment.sweeps.empty()) text += "\n[sweep]\n";
  for (const SweepAxis& axis : experiment.sweeps) {
    text += fmt::format("{} = {}\n", axis.name,
                        quoted_if_needed(fmt::format("{}", fmt::join(axis.values, ","))));
  }
  return text;
}

std::string anchor_source(const std::string& source, const std::filesystem::path& folder) {
  if (lower_case(source) == kBars || lower_case(source) == "none") return lower_case(source);
  std::filesystem::path path = folder / source;
  if (const char* home = std::getenv("HOME"); home != nullptr && source.starts_with("~/")) {
    path = std::filesystem::path(home) / source.substr(2);
  }
  std::error_code ignored;  // whoever reads the data says what is wrong with it
  path = std::filesystem::absolute(path);
  if (std::filesystem::is_directory(path, ignored)) path /= "";
  return replace_all(path.string(), "/./", "/");
}

void anchor_sources(Experiment& experiment, const std::filesystem::path& folder) {
  for (auto& [name, value] : experiment.given) {
    if (find_option(name).role == Role::location) value = anchor_source(value, folder);
  }
  for (SweepAxis& axis : experiment.sweeps) {
    if (find_option(axis.name).role != Role::location) continue;
    for (std::string& value : axis.values) value = anchor_source(value, folder);
  }
}

}  // namespace helmholtz
