#include "core/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

#include "core/error.h"
#include "core/text.h"

namespace helmholtz {
namespace {

template <class T>
std::optional<T> convert_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// SLURM reads minutes:seconds and hours:minutes:seconds, but days-hours[:minutes[:seconds]].
std::optional<double> slurm_seconds(std::string_view text) {
  const std::vector<std::string> halves = split(text, "-");
  const std::vector<std::string> fields = split(halves.back(), ":");
  const auto days = halves.size() == 2 ? convert_whole<uint32_t>(halves[0]) : 0U;
  if (halves.size() > 2 || fields.size() > 3 || !days) return std::nullopt;
  double seconds = *days * 86400.0;
  double unit = halves.size() == 1 && fields.size() == 2 ? 60 : 3600;
  for (const std::string& field : fields) {
    const auto count = convert_whole<uint32_t>(field);
    if (!count) return std::nullopt;
    seconds += *count * unit;
    unit /= 60;
  }
  return seconds;
}

std::optional<double> seconds_with_units(std::string_view text) {
  static const std::map<std::string_view, double> kUnits{
      {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  constexpr std::string_view kDigits = "0123456789.";
  if (text.empty()) return std::nullopt;
  double seconds = 0;
  while (!text.empty()) {
    const size_t letters = std::min(text.find_first_not_of(kDigits), text.size());
    const size_t next = std::min(text.find_first_of(kDigits, letters), text.size());
    const auto count = to_number(text.substr(0, letters));
    const auto unit = kUnits.find(trim(text.substr(letters, next - letters)));
    if (!count || unit == kUnits.end()) return std::nullopt;
    seconds += *count * unit->second;
    text.remove_prefix(next);
  }
  return seconds;
}

}  // namespace

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto value = convert_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

double parse_number(std::string_view text) {
  const auto value = to_number(text);
  if (!value) {
    refuse(
        "'{}' is not a number{}", excerpt(text),
        text.find(',') != std::string_view::npos ? " (commas belong to --sweep and --seeds)" : "");
  }
  return *value;
}

uint64_t parse_count(std::string_view text) {
  if (const auto whole = convert_whole<uint64_t>(text)) return *whole;
  const double value = parse_number(text);
  if (value < 0 || value != std::floor(value)) {
    refuse("'{}' is not a whole number, 0 or more", excerpt(text));
  }
  if (value > 0x1p53) refuse("{} is too large", excerpt(text));
  return uint64_t(value);
}

std::vector<uint64_t> parse_ranges(std::string_view text, size_t most) {
  std::vector<uint64_t> numbers;
  for (const std::string& part : split(text, ",")) {
    const std::vector<std::string> ends = split(part, "-");
    if (ends.size() > 2 || ends.front().empty() || ends.back().empty()) {
      refuse("'{}' is not a list such as 1-100 or 3,5,10-12", excerpt(text));
    }
    const uint64_t first = parse_count(ends.front());
    const uint64_t last = parse_count(ends.back());
    if (last < first) refuse("the range {} runs backwards", part);
    if (last - first >= most - numbers.size()) refuse("more than the limit of {} numbers", most);
    for (uint64_t i = 0; i <= last - first; ++i) numbers.push_back(first + i);
  }
  std::ranges::sort(numbers);
  if (const auto twice = std::ranges::adjacent_find(numbers); twice != numbers.end()) {
    refuse("{} is listed twice", *twice);
  }
  return numbers;
}

bool is_consecutive(const std::vector<double>& values) {
  const auto jumps = [](double before, double after) { return after != before + 1; };
  return values.size() > 1 && std::ranges::adjacent_find(values, jumps) == values.end();
}

std::vector<uint32_t> count_from(size_t first, size_t count) {
  std::vector<uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::string format_ranges(const std::vector<uint64_t>& sorted) {
  std::string text;
  for (size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", sorted[first]);
    if (last > first) text += fmt::format("-{}", sorted[last]);
  }
  return text;
}

double parse_seconds(std::string_view text) {
  if (text == "0") return 0;
  const bool slurm = text.find_first_of(":-") != std::string_view::npos;
  const auto seconds = slurm ? slurm_seconds(text) : seconds_with_units(text);
  if (!seconds) refuse("'{}' is not a duration such as 90s, 3h30m or 1-12:00:00", excerpt(text));
  return *seconds;
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f}s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace helmholtz
