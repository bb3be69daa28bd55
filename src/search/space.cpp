#include "search/space.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "core/numbers.h"
#include "core/text.h"
#include "experiment/experiment.h"
#include "experiment/options.h"

namespace helmholtz {
namespace {

// As the option writes it, so that 1e-2 and 0.01 are one value.
std::string as_option_writes(const std::string& name, const std::string& value) {
  const Option& option = find_option(name);
  Settings scratch{.family = option.family != nullptr ? option.family : families().front()};
  option.value.read(scratch, value);
  return option.value.write(scratch);
}

bool option_takes(const std::string& name, double value) {
  try {
    as_option_writes(name, fmt::format("{}", value));
  } catch (const InputError&) {
    return false;
  }
  return true;
}

// The ends on the scale along which places are even. Each whole number gets a full share.
std::pair<double, double> span_of(const SearchAxis& axis) {
  const double margin = axis.whole ? 0.5 : 0;
  return axis.logarithmic ? std::pair(std::log(axis.low - margin), std::log(axis.high + margin))
                          : std::pair(axis.low - margin, axis.high + margin);
}

void read_range(SearchAxis& axis, const std::string& text) {
  std::vector<std::string> parts = split(text, ":");
  axis.logarithmic = lower_case(parts[0]) == "log";
  if (axis.logarithmic) parts.erase(parts.begin());
  if (parts.size() != 2 || !to_number(parts[0]) || !to_number(parts[1]))
    refuse("'{}' is not a space such as A,B or LOW:HIGH or log:LOW:HIGH", excerpt(text));
  for (const std::string& end : parts) as_option_writes(axis.name, end);
  axis.low = parse_number(parts[0]);
  axis.high = parse_number(parts[1]);
  if (axis.low >= axis.high) refuse("the range {} must rise", excerpt(text));
  if (axis.logarithmic && axis.low <= 0) refuse("the range {} must lie above 0", excerpt(text));
  axis.whole = axis.high - axis.low >= 1 && !option_takes(axis.name, axis.low + 0.5);
}

}  // namespace

std::string SearchAxis::value_at(double place) const {
  if (!listed.empty())
    return listed[std::min(size_t(place * double(listed.size())), listed.size() - 1)];
  const auto [from, to] = span_of(*this);
  const double along = std::lerp(from, to, place);
  const double exact = logarithmic ? std::exp(along) : along;
  if (whole) return fmt::format("{:.0f}", std::clamp(std::round(exact), low, high));
  // Few enough digits to be read and typed, and enough to tell a narrow range's values apart.
  const int digits = 3 + int(std::log10(std::max({high, -low, high - low}) / (high - low)));
  return fmt::format("{}",
                     std::clamp(parse_number(fmt::format("{:.{}g}", exact, digits)), low, high));
}

std::optional<double> SearchAxis::place_of(const std::string& value) const {
  for (size_t v = 0; v < listed.size(); ++v) {
    if (listed[v] == value) return (double(v) + 0.5) / double(listed.size());
  }
  const std::optional<double> number = to_number(value);
  if (!listed.empty() || !number || *number < low || *number > high) return std::nullopt;
  const auto [from, to] = span_of(*this);
  return ((logarithmic ? std::log(*number) : *number) - from) / (to - from);
}

double SearchAxis::size() const {
  if (!listed.empty()) return double(listed.size());
  return whole ? high - low + 1 : INFINITY;
}

std::string SearchAxis::text() const {
  return listed.empty() ? fmt::format("{}={}{}:{}", name, logarithmic ? "log:" : "", low, high)
                        : fmt::format("{}={}", name, fmt::join(listed, ","));
}

SearchAxis parse_axis(std::string_view text) {
  if (text.find('=') == std::string_view::npos)
    refuse("'{}' is not a space such as rate=log:0.001:0.1", excerpt(text));
  const SweepAxis given = parse_sweep(text);
  if (find_option(given.name).role == Role::location || given.name == "model" ||
      given.name == "defaults")
    refuse("trials must have one --{} to be compared: tune for each", given.name);
  SearchAxis axis{given.name};
  in_context(axis.name, [&] {
    if (given.values.size() == 1) return read_range(axis, given.values[0]);
    for (const std::string& value : given.values)
      axis.listed.push_back(as_option_writes(axis.name, value));
    if (std::set(axis.listed.begin(), axis.listed.end()).size() < axis.listed.size())
      refuse("a value is listed twice");
    if (axis.name == "steps" && std::ranges::count(axis.listed, "auto") > 0)
      refuse("a round takes a share of them, so they must be numbers");
  });
  return axis;
}

bool SearchSpace::has(const std::string& name) const {
  return std::ranges::count(axes, name, &SearchAxis::name) > 0;
}

Assignments SearchSpace::values_at(const Point& point) const {
  Assignments values;
  for (size_t a = 0; a < axes.size(); ++a) values[axes[a].name] = axes[a].value_at(point[a]);
  return values;
}

Point SearchSpace::point_of(const Assignments& values) const {
  Point point = start;
  for (size_t a = 0; a < axes.size(); ++a) {
    if (const auto found = values.find(axes[a].name); found != values.end())
      point[a] = axes[a].place_of(found->second).value_or(start[a]);
  }
  return point;
}

std::vector<std::string> SearchSpace::texts() const {
  std::vector<std::string> all(axes.size());
  std::ranges::transform(axes, all.begin(), &SearchAxis::text);
  return all;
}

}  // namespace helmholtz
