// Numbers, durations and lists as users type and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

std::string_view trim(std::string_view text);
std::string_view unquote(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, std::string_view separator);  // trims parts
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Shortened and without control characters, for quoting in a one-line message.
std::string excerpt(std::string_view text);

// "3 seeds", "1 seed"
std::string counted(uint64_t count, std::string_view noun);

std::optional<double> to_number(std::string_view text);  // finite numbers only

// These refuse, saying what was expected.
double parse_number(std::string_view text);
uint64_t parse_count(std::string_view text);  // also "1e6"
double parse_seconds(std::string_view text);  // "250ms", "3h30m", "1-12:00:00"
std::vector<uint64_t> parse_ranges(std::string_view text, size_t most);  // "1-10,15", sorted

std::string format_ranges(const std::vector<uint64_t>& sorted);
std::string format_duration(double seconds);  // rounded, as in "3h30m"

// "; did you mean PREFIXWORD?" with the nearest of the words, or nothing if none is near.
std::string suggestion(std::string_view typo, const std::vector<std::string>& words,
                       std::string_view prefix = "");

}  // namespace helmholtz
