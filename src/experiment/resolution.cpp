#include "experiment/resolution.h"

#include "core/error.h"
#include "experiment/options.h"

namespace helmholtz {
namespace {

bool applies(const Option& option, const Settings& settings) {
  return (option.family == nullptr || option.family == settings.family) &&
         (!option.condition.holds || option.condition.holds(settings));
}

// An option that does not apply may still repeat the value that holds anyway.
bool changes_anything(const Option& option, const Settings& settings, const std::string& text) {
  Settings changed = settings;
  option.value.read(changed, text);
  return option.value.write(changed) != option.value.write(settings);
}

std::string default_of(const Option& option, const Settings& settings) {
  if (settings.edition == Edition::v0_2 && !option.absent.empty()) return option.absent;
  const bool is_own = settings.family != nullptr && settings.family->defaults.contains(option.name);
  const Default& fallback = is_own ? settings.family->defaults.at(option.name) : option.fallback;
  return fallback.choose ? fallback.choose(settings) : fallback.words;
}

void assign(const Option& option, const std::string& text, Resolution& result) {
  Settings& settings = result.settings;
  if (!applies(option, settings)) {
    if (changes_anything(option, settings, text)) {
      result.idle[option.name] = fmt::format("it applies only {}", option.condition.words);
    }
    return;
  }
  option.value.read(settings, text);
  if (option.value.fit_to_layers && option.value.fit_to_layers(settings)) {
    result.idle[option.name] = "it has more values than the model has layers";
  }
}

}  // namespace

Resolution resolve(const Assignments& given) {
  for (const auto& [name, text] : given) find_option(name);
  Resolution result;
  for (const Option& option : all_options()) {
    if (const auto found = given.find(option.name); found != given.end()) {
      in_context("--" + option.name, [&] { assign(option, found->second, result); });
    } else if (applies(option, result.settings)) {
      option.value.read(result.settings, default_of(option, result.settings));
      if (option.value.fit_to_layers) option.value.fit_to_layers(result.settings);
    }
  }
  result.settings.family->check(result.settings);
  return result;
}

Settings resolve_stored(Assignments stored) {
  for (const Option& option : all_options()) {
    if (!option.absent.empty()) stored.emplace(option.name, option.absent);
  }
  return resolve(stored).settings;
}

Assignments describe(const Settings& settings) {
  Assignments values;
  for (const Option& option : all_options()) {
    if (applies(option, settings)) values[option.name] = option.value.write(settings);
  }
  return values;
}

std::vector<std::string> differences(const Settings& before, const Settings& after,
                                     bool auto_differs) {
  std::vector<std::string> found;
  for (const Option& option : all_options()) {
    if (option.role != Role::result || !applies(option, before) || !applies(option, after))
      continue;
    const std::string was = option.value.write(before);
    const std::string is = option.value.write(after);
    if (was != is && (auto_differs || is != "auto"))
      found.push_back(fmt::format("--{} was {} and is now {}", option.name, was, is));
  }
  return found;
}

bool is_more_patient(const LoopSettings& before, const LoopSettings& after) {
  return before.patience > 0 && (after.patience == 0 || after.patience > before.patience);
}

bool can_be_extended(const Settings& settings) {
  return settings.model.optimizer.decay == Decay::none &&
         settings.family->stage_starts(settings).empty();
}

}  // namespace helmholtz
