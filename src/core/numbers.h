// Numbers, durations and lists as users type and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

std::optional<double> to_number(std::string_view text);  // finite numbers only

// These refuse, saying what was expected.
double parse_number(std::string_view text);
uint64_t parse_count(std::string_view text);  // also "1e6"
double parse_seconds(std::string_view text);  // "250ms", "3h30m", "1-12:00:00"
std::vector<uint64_t> parse_ranges(std::string_view text, size_t most);  // "1-10,15", sorted

// Whether there are two or more values, and each is one more than the last.
bool is_consecutive(const std::vector<double>& values);

// first, first + 1, and so on.
std::vector<uint32_t> count_from(size_t first, size_t count);

std::string format_ranges(const std::vector<uint64_t>& sorted);
std::string format_duration(double seconds);  // rounded, as in "3h30m"

}  // namespace helmholtz
