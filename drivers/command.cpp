#include "drivers/command.h"

#include <boost/program_options.hpp>

#include "drivers/shipped.h"
#include "experiment/variants.h"
#include "run/run_folder.h"
#include "store/parent.h"

namespace helmholtz {
namespace {

namespace po = boost::program_options;

// Boost only cuts the words into options: every value stays text, and no prefix is guessed.
std::vector<po::option> tokenise(const std::vector<Flag>& flags,
                                 const std::vector<std::string>& words) {
  po::options_description known;
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    names.push_back(flag.name);
    if (flag.syntax.empty()) {
      known.add_options()(flag.name.c_str(), "");
    } else {
      known.add_options()(flag.name.c_str(), po::value<std::string>(), "");
    }
  }
  namespace style = po::command_line_style;
  try {
    return po::command_line_parser(words)
        .options(known)
        .style(style::allow_long | style::long_allow_adjacent | style::long_allow_next)
        .run()
        .options;
  } catch (const po::unknown_option& error) {
    const std::string typed = split(error.get_option_name(), "=")[0];
    refuse("there is no option {}{}", excerpt(typed), suggestion(typed.substr(2), names, "--"));
  } catch (const po::error& error) {
    refuse("{}", error.what());
  }
}

std::vector<Flag> with_settings(const Command& command) {
  std::vector<Flag> flags = command.flags;
  if (!command.takes_settings) return flags;
  for (const Option& option : all_options())
    flags.push_back({option.name, option.value.syntax, ""});
  return flags;
}

Experiment load_experiment(const std::string& name) {
  if (name.empty()) return {};
  const auto shipped = shipped_experiments().find(name);
  if (shipped != shipped_experiments().end()) return parse_ini(shipped->second, name);
  if (!fs::exists(name)) {
    std::vector<std::string> names;
    for (const auto& entry : shipped_experiments()) names.push_back(entry.first);
    refuse("'{}' is neither a file nor one of the shipped experiments ({})", excerpt(name),
           fmt::join(names, ", "));
  }
  Experiment experiment = parse_ini(read_file(name), name);
  anchor_sources(experiment, fs::path(name).parent_path());
  return experiment;
}

}  // namespace

std::vector<std::string> Arguments::all(const std::string& flag) const {
  return has(flag) ? flags.at(flag) : std::vector<std::string>();
}

std::string Arguments::text(const std::string& flag, const std::string& fallback) const {
  return has(flag) ? flags.at(flag).back() : fallback;
}

std::string Arguments::required(const std::string& flag) const {
  if (!has(flag)) refuse("--{} is required", flag);
  return text(flag);
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  for (const po::option& token : tokenise(with_settings(command), words)) {
    const std::string& name = token.string_key;
    const std::string value = token.value.empty() ? "" : token.value[0];
    if (name.empty()) {
      if (value.starts_with('-'))
        refuse("there is no option {}: options start with two dashes", excerpt(value));
      if (!arguments.subject.empty() && !command.takes_several)
        refuse("'{}' belongs to no option", excerpt(value));
      arguments.subjects.push_back(value);
      arguments.subject = arguments.subjects[0];
      continue;
    }
    const bool swallowed =
        token.original_tokens.size() > 1 && value.starts_with("--") && name != "sbatch";
    if (swallowed || (!token.value.empty() && value.empty())) refuse("--{} needs a value", name);
    const auto own = std::ranges::find(command.flags, name, &Flag::name);
    const bool repeated = own == command.flags.end()
                              ? !arguments.settings.emplace(name, value).second
                              : arguments.has(name) && !own->repeats;
    if (repeated) refuse("--{} is given twice", name);
    if (own != command.flags.end()) arguments.flags[name].push_back(value);
  }
  if (arguments.subject.empty() && !command.needs.empty())
    refuse("name {}: helmholtz {}", command.needs, command.usage);
  return arguments;
}

Flag format_flag() { return {"format", "table|csv|json", "How to print the result [table]"}; }

Format format_in(const Arguments& arguments) {
  return arguments.get("format", choice<Format>({"table", "csv", "json"}), Format::table);
}

Flag parameters_flag() {
  return {"parameters", "best|last", "The best on the validation split, or the last [best]"};
}

Parameters parameters_in(const Arguments& arguments) {
  return arguments.get("parameters", choice<Parameters>({"best", "last"}), Parameters::best);
}

Flag header_flag() { return {"header", "auto|yes|no", find_option("header").help + " [auto]"}; }
Flag index_flag() { return {"index", "auto|yes|no", find_option("index").help + " [auto]"}; }

LaterSource later_source_in(const Arguments& arguments) {
  return {arguments.text("data"), arguments.get("header", auto_yes_or_no(), std::nullopt),
          arguments.get("index", auto_yes_or_no(), std::nullopt)};
}

Experiment experiment_in(const Arguments& arguments, std::vector<SweepAxis> more_sweeps) {
  Experiment command_line{arguments.settings, std::move(more_sweeps), arguments.text("seeds")};
  for (const std::string& text : arguments.all("sweep")) {
    command_line.sweeps.push_back(in_context("--sweep", [&] { return parse_sweep(text); }));
  }
  anchor_sources(command_line, ".");
  Experiment file = load_experiment(arguments.subject);
  if (const auto edition = arguments.has("out") ? edition_in(arguments.text("out")) : std::nullopt)
    file.given.emplace("defaults", find_option("defaults").value.write({.edition = *edition}));
  Assignments given = command_line.given;
  given.insert(file.given.begin(), file.given.end());
  for (const SweepAxis& axis : command_line.sweeps) {
    if (axis.name == "data") given["data"] = fmt::format("{}", fmt::join(axis.values, ","));
  }
  const bool has_parent = given.contains("from") && given["from"] != "none";
  return combine(file, command_line,
                 has_parent ? inheritance_from(given["from"], given["data"]) : Experiment());
}

}  // namespace helmholtz
