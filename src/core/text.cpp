#include "core/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

#include "core/error.h"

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

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, replaced}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  while (!text.empty() && (blank(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(blank(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (blank(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(blank(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

std::string_view unquote(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = char(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (;;) {
    const size_t end = text.find(separator);
    parts.emplace_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + separator.size());
  }
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string result(text.substr(0, kLongest));
  std::ranges::replace_if(
      result, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return text.size() > kLongest ? result + "..." : result;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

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

double parse_seconds(std::string_view text) {
  if (text == "0") return 0;
  const bool slurm = text.find_first_of(":-") != std::string_view::npos;
  const auto seconds = slurm ? slurm_seconds(text) : seconds_with_units(text);
  if (!seconds) refuse("'{}' is not a duration such as 90s, 3h30m or 1-12:00:00", excerpt(text));
  return *seconds;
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

std::string format_ranges(const std::vector<uint64_t>& sorted) {
  std::string text;
  for (size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", sorted[first]);
    if (last > first) text += fmt::format("-{}", sorted[last]);
  }
  return text;
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f}s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string suggestion(std::string_view typo, const std::vector<std::string>& words,
                       std::string_view prefix) {
  const auto distance = [&](const std::string& word) {
    return typo.size() > 2 && word.starts_with(typo) ? 1 : edit_distance(typo, word);
  };
  const auto nearest = std::ranges::min_element(words, {}, distance);
  if (nearest == words.end() || distance(*nearest) > 1 + typo.size() / 3) return "";
  return fmt::format("; did you mean {}{}?", prefix, *nearest);
}

}  // namespace helmholtz
