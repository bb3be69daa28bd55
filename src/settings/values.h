// The kinds of value that options take: how each is read from text and written back.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/text.h"
#include "settings/option.h"

namespace helmholtz {

constexpr uint64_t kMaxSteps = 1'000'000'000'000;

template <class T>
struct Codec {
  std::string syntax;
  std::function<T(std::string_view)> read;
  std::function<std::string(const T&)> write;
};

Codec<uint64_t> count(uint64_t least, uint64_t most);
Codec<double> number(double least, double most);
Codec<double> duration();
Codec<bool> yes_or_no();
Codec<std::optional<bool>> auto_yes_or_no();
Codec<std::string> plain_text(const char* syntax);
Codec<std::vector<size_t>> widths();
Codec<ImageShape> image_shape();
Codec<Schedule> schedule();

// `names` are in the order of the enumeration.
template <class Enum>
Codec<Enum> choice(const std::vector<std::string>& names) {
  return {fmt::format("{}", fmt::join(names, "|")),
          [names](std::string_view text) {
            const auto found = std::ranges::find(names, lower_case(text));
            if (found == names.end()) {
              refuse("'{}' is not one of {}", excerpt(text), fmt::join(names, ", "));
            }
            return Enum(found - names.begin());
          },
          [names](const Enum& value) { return names[size_t(value)]; }};
}

// Lets `word` stand for the `special` value.
template <class T>
Codec<T> or_word(const char* word, Codec<T> codec, T special = {}) {
  return {
      codec.syntax,
      [=](std::string_view text) { return lower_case(text) == word ? special : codec.read(text); },
      [=](const T& value) {
        return codec.write(value) == codec.write(special) ? word : codec.write(value);
      }};
}

template <class T>
Codec<Auto<T>> or_auto(Codec<T> codec) {
  return {codec.syntax,
          [=](std::string_view text) {
            return lower_case(text) == "auto" ? Auto<T>() : Auto<T>(codec.read(text));
          },
          [=](const Auto<T>& value) { return value.is_auto() ? "auto" : codec.write(value); }};
}

template <class T>
Codec<PerLayer<T>> per_layer(Codec<T> codec) {
  return {codec.syntax + "[/...]",
          [codec](std::string_view text) {
            PerLayer<T> list;
            for (const std::string& part : split(text, "/"))
              list.values.push_back(codec.read(part));
            return list;
          },
          [codec](const PerLayer<T>& list) {
            std::vector<std::string> parts;
            for (const T& value : list.values) parts.push_back(codec.write(value));
            while (parts.size() > 1 && parts.back() == parts[parts.size() - 2]) parts.pop_back();
            return fmt::format("{}", fmt::join(parts, "/"));
          }};
}

template <class T>
bool cut_to(size_t layers, PerLayer<T>& list) {
  if (list.values.size() <= layers) return false;
  list.values.resize(layers);
  return true;
}

bool cut_to(size_t layers, Schedule& schedule);

// `field` takes settings, constant or not, to a reference into them.
template <class Field, class T>
Value in_field(Field field, Codec<T> codec) {
  return {codec.syntax, [=](Settings& s, std::string_view text) { field(s) = codec.read(text); },
          [=](const Settings& s) { return codec.write(field(s)); }};
}

inline size_t depth_of(const Settings& settings) { return settings.model.depth(); }

// The same for a list that has at most `layers(settings)` values.
template <class Field, class T>
Value in_field(Field field, Codec<T> codec, size_t (*layers)(const Settings&)) {
  Value value = in_field(field, codec);
  value.fit_to_layers = [=](Settings& s) { return cut_to(layers(s), field(s)); };
  return value;
}

}  // namespace helmholtz
