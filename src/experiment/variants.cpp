#include "experiment/variants.h"

#include <set>

#include "core/error.h"
#include "experiment/options.h"

namespace helmholtz {
namespace {

constexpr size_t kMaxVariants = 10'000;

Resolution resolve_with(const Experiment& experiment, Assignments swept) {
  swept.insert(experiment.given.begin(), experiment.given.end());
  return resolve(swept);
}

Assignments idle_in_every_variant(const Experiment& experiment) {
  const std::vector<Assignments> all = combinations(experiment.sweeps);
  Assignments idle = resolve_with(experiment, all.front()).idle;
  for (size_t v = 1; v < all.size() && !idle.empty(); ++v) {
    const Assignments also = resolve_with(experiment, all[v]).idle;
    std::erase_if(idle, [&](const auto& entry) { return !also.contains(entry.first); });
  }
  return idle;
}

bool sweeps_over(const Experiment& experiment, const std::string& name) {
  return std::ranges::count(experiment.sweeps, name, &SweepAxis::name) > 0;
}

bool mentions(const Experiment& experiment, const std::string& name) {
  return experiment.given.contains(name) || sweeps_over(experiment, name);
}

// The values, sweeps and seeds of `upper`, and those of `lower` that it leaves open.
Experiment over(const Experiment& upper, const Experiment& lower) {
  Experiment result{upper.given, {}, upper.seeds.empty() ? lower.seeds : upper.seeds};
  for (const SweepAxis& axis : lower.sweeps) {
    if (!mentions(upper, axis.name)) result.sweeps.push_back(axis);
  }
  result.sweeps.insert(result.sweeps.end(), upper.sweeps.begin(), upper.sweeps.end());
  for (const auto& entry : lower.given) {
    if (!sweeps_over(result, entry.first)) result.given.insert(entry);
  }
  return result;
}

// What the file would leave idle by itself, given only the data that it leaves open.
Assignments idle_in_file(Experiment file, const Experiment& combined) {
  const auto data = combined.given.find("data");
  if (!mentions(file, "data") && data != combined.given.end()) file.given.insert(*data);
  try {
    return idle_in_every_variant(file);
  } catch (const InputError&) {
    return {};  // it makes sense only with the command line
  }
}

}  // namespace

std::vector<Assignments> combinations(const std::vector<SweepAxis>& sweeps) {
  std::vector<Assignments> all(1);
  for (const SweepAxis& axis : sweeps) {
    if (all.size() * axis.values.size() > kMaxVariants) {
      refuse("the sweeps come to more than the limit of {} variants", kMaxVariants);
    }
    std::vector<Assignments> longer;
    for (const Assignments& start : all) {
      for (const std::string& value : axis.values) longer.emplace_back(start)[axis.name] = value;
    }
    all = std::move(longer);
  }
  return all;
}

Experiment combine(const Experiment& own_file, const Experiment& command_line,
                   Experiment inherited) {
  if (!own_file.seeds.empty()) inherited.given.erase("seed");
  if (own_file.given.contains("seed")) inherited.seeds.clear();
  const Experiment file = over(own_file, inherited);
  Experiment named = command_line;
  named.sweeps.clear();
  for (const SweepAxis& axis : command_line.sweeps) {
    if (mentions(named, axis.name)) refuse("--{} is swept, and cannot be given again", axis.name);
    named.sweeps.push_back(axis);
  }
  Experiment result = over(command_line, file);
  if (command_line.given.contains("steps") && !mentions(command_line, "snapshot-every") &&
      result.sweeps.empty() && mentions(result, "data")) {
    const Settings shortened = settings_with(result, {});
    if (!shortened.model.steps.is_auto() && shortened.loop.snapshot_every > shortened.model.steps)
      result.given.erase("snapshot-every");
  }
  if (!mentions(result, "data")) refuse("there is no data: give --data FILE, or --data bars");
  for (const auto& [name, reason] : idle_in_every_variant(result)) {
    if (mentions(command_line, name) ||
        (mentions(own_file, name) && idle_in_file(file, result).contains(name))) {
      refuse("--{} would have no effect: {}", name, reason);
    }
  }
  return result;
}

Settings settings_with(const Experiment& experiment, const Assignments& swept) {
  return resolve_with(experiment, swept).settings;
}

void DistinctVariants::add(const Assignments& swept, Assignments effect) {
  const auto [twin, fresh] = labels_.emplace(std::move(effect), label_of(swept));
  if (!fresh)
    refuse("the variants '{}' and '{}' come to the same settings", twin->second, label_of(swept));
}

std::vector<Variant> expand(const Experiment& experiment) {
  std::vector<Variant> variants;
  DistinctVariants distinct;
  for (const Assignments& swept : combinations(experiment.sweeps)) {
    variants.push_back({swept, settings_with(experiment, swept)});
    distinct.add(swept, describe(variants.back().settings));
  }
  return variants;
}

Experiment freeze(const Experiment& experiment) {
  Experiment frozen{{}, experiment.sweeps, experiment.seeds};
  std::set<std::string> varying;
  for (const Variant& variant : expand(experiment)) {
    for (const auto& [name, value] : describe(variant.settings)) {
      if (frozen.given.emplace(name, value).first->second != value) varying.insert(name);
    }
  }
  for (const std::string& name : varying) {
    frozen.given.erase(name);
    if (experiment.given.contains(name)) frozen.given[name] = experiment.given.at(name);
  }
  for (const SweepAxis& axis : experiment.sweeps) frozen.given.erase(axis.name);
  return frozen;
}

bool has_values(const Settings& settings, const Assignments& values) {
  const Assignments own = describe(settings);
  return std::ranges::all_of(values, [&](const auto& entry) {
    const Option& option = find_option(entry.first);
    Settings asked = settings;
    in_context(option.name, [&] { option.value.read(asked, entry.second); });
    return own.contains(option.name) && own.at(option.name) == option.value.write(asked);
  });
}

std::string label_of(const Assignments& swept) {
  std::string label;
  for (const auto& [name, value] : swept) {
    label += fmt::format("{}{}={}", label.empty() ? "" : " ", name, value);
  }
  return label.empty() ? "default" : label;
}

}  // namespace helmholtz
