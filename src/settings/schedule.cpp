#include "settings/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>

#include "core/error.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {

const PerLayer<double>& Schedule::rates_at(uint64_t step) const {
  const Phase* phase = phases.data();
  while (step >= phase->until) ++phase;
  return phase->rates;
}

void Schedule::drop_phases_from(uint64_t step) {
  while (phases.size() > 1 && phases[phases.size() - 2].until >= step) phases.pop_back();
}

void Schedule::multiply(double factor) {
  for (Phase& phase : phases) {
    for (double& rate : phase.rates.values)
      rate = parse_number(fmt::format("{:.12g}", rate * factor));
  }
}

void Schedule::shorten(uint64_t factor) {
  uint64_t end = 0;  // each phase keeps a step
  for (size_t p = 0; p + 1 < phases.size(); ++p)
    phases[p].until = end = std::max(end + 1, phases[p].until / factor);
}

Schedule parse_schedule(std::string_view text) {
  Schedule schedule;
  const std::vector<std::string> phases = split(text, "then");
  for (const std::string& words : phases) {
    const std::vector<std::string> parts = split(words, "until");
    if (parts.size() != (&words == &phases.back() ? 1 : 2)) {
      refuse("'{}' is not a schedule such as '0.1 until 1e5 then 0.01'", excerpt(text));
    }
    Schedule::Phase phase;
    for (const std::string& rate : split(parts[0], "/")) {
      phase.rates.values.push_back(parse_number(rate));
      if (phase.rates.values.back() < 0) refuse("{} is negative", rate);
    }
    if (parts.size() == 2) phase.until = parse_count(parts[1]);
    if (phase.until <= (schedule.phases.empty() ? 0 : schedule.phases.back().until)) {
      refuse("the phases of '{}' must end at rising steps", excerpt(text));
    }
    schedule.phases.push_back(phase);
  }
  return schedule;
}

std::string format_schedule(const Schedule& schedule) {
  std::string text;
  for (const Schedule::Phase& phase : schedule.phases) {
    text += fmt::format("{}", fmt::join(phase.rates.values, "/"));
    if (&phase != &schedule.phases.back()) text += fmt::format(" until {} then ", phase.until);
  }
  return text;
}

double decay_factor(Decay decay, uint64_t step, uint64_t steps) {
  if (decay == Decay::none) return 1;
  const double left = 1 - double(step) / double(steps);
  if (decay == Decay::cosine) return (1 - std::cos(std::numbers::pi * left)) / 2;
  if (decay == Decay::one_cycle)
    return std::pow(std::sin(std::numbers::pi * (double(step) + 0.5) / double(steps)), 2);
  return decay == Decay::linear ? left : std::min(1.0, 2 * left);
}

}  // namespace helmholtz
