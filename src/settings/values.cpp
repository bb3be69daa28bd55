#include "settings/values.h"

#include <cmath>

#include "core/limits.h"
#include "core/numbers.h"

namespace helmholtz {
namespace {

template <class T>
T within(T value, T least, T most) {
  if (value < least) refuse("{} is under the least allowed, {}", value, least);
  if (value > most) refuse("{} is over the limit of {}", value, most);
  return value;
}

}  // namespace

Codec<uint64_t> count(uint64_t least, uint64_t most) {
  return {"N", [=](std::string_view text) { return within(parse_count(text), least, most); },
          [](const uint64_t& value) { return std::to_string(value); }};
}

Codec<double> number(double least, double most) {
  return {"X", [=](std::string_view text) { return within(parse_number(text), least, most); },
          [](const double& value) { return fmt::format("{}", value); }};
}

Codec<double> duration() {
  return {"TIME", parse_seconds, [](const double& seconds) {
            return seconds == std::floor(seconds) ? fmt::format("{:.0f}s", seconds)
                                                  : fmt::format("{:.3f}ms", 1000 * seconds);
          }};
}

Codec<bool> yes_or_no() {
  return {"yes|no",
          [](std::string_view text) {
            const std::string word = lower_case(text);
            if (word == "yes" || word == "true" || word == "on" || word == "1") return true;
            if (word == "no" || word == "false" || word == "off" || word == "0") return false;
            refuse("'{}' is neither yes nor no", excerpt(text));
          },
          [](const bool& value) { return std::string(value ? "yes" : "no"); }};
}

Codec<std::optional<bool>> auto_yes_or_no() {
  return {
      "auto|yes|no",
      [](std::string_view text) {
        return lower_case(text) == "auto" ? std::nullopt : std::optional(yes_or_no().read(text));
      },
      [](const std::optional<bool>& value) { return value ? yes_or_no().write(*value) : "auto"; }};
}

Codec<std::string> plain_text(const char* syntax) {
  return {syntax,
          [](std::string_view text) {
            if (text.find_first_of("\r\n") != std::string_view::npos) {
              refuse("'{}' has a line break in it", excerpt(text));
            }
            return std::string(text);
          },
          [](const std::string& text) { return text; }};
}

Codec<std::vector<size_t>> widths() {
  return {
      "N-N...",
      [](std::string_view text) {
        std::vector<size_t> sizes;
        for (const std::string& part : split(text, "-")) {
          if (!to_number(part)) refuse("'{}' is not a list of widths such as 36-4", excerpt(text));
          sizes.push_back(count(1, kMaxWidth).read(part));
        }
        if (sizes.size() > kMaxLayers) refuse("more than the limit of {} layers", kMaxLayers);
        return sizes;
      },
      [](const std::vector<size_t>& sizes) { return fmt::format("{}", fmt::join(sizes, "-")); }};
}

Codec<ImageShape> image_shape() {
  return {
      "HxW",
      [](std::string_view text) {
        const std::vector<std::string> sides = split(lower_case(text), "x");
        if (sides.size() != 2) refuse("'{}' is not a shape such as 28x28", excerpt(text));
        return ImageShape{count(1, kMaxWidth).read(sides[0]), count(1, kMaxWidth).read(sides[1])};
      },
      [](const ImageShape& shape) { return fmt::format("{}x{}", shape.height, shape.width); }};
}

Codec<Schedule> schedule() { return {"R[/...]", parse_schedule, format_schedule}; }

bool cut_to(size_t layers, Schedule& schedule) {
  bool cut = false;
  for (Schedule::Phase& phase : schedule.phases) {
    cut |= cut_to(layers, phase.rates);
    std::vector<double>& rates = phase.rates.values;
    while (rates.size() > 1 && rates.back() == rates[rates.size() - 2]) rates.pop_back();
  }
  return cut;
}

}  // namespace helmholtz
