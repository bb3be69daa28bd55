// Cutting up what users type, and wording what they read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

bool is_utf8(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view unquote(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, std::string_view separator);  // trims parts
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Shortened and without control characters, for quoting in a one-line message.
std::string excerpt(std::string_view text);

// The value of an enumeration whose `names` are in its order. It refuses any other word.
size_t place_among(std::span<const std::string_view> names, std::string_view word);
template <class Enum>
Enum enum_named(std::span<const std::string_view> names, std::string_view word) {
  return Enum(place_among(names, word));
}

// "3 seeds", "1 seed"
std::string counted(uint64_t count, std::string_view noun);

// "; did you mean PREFIXWORD?" with the nearest of the words, or nothing if none is near.
std::string suggestion(std::string_view typo, const std::vector<std::string>& words,
                       std::string_view prefix = "");

}  // namespace helmholtz
