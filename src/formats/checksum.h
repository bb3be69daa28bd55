// What zlib can tell about bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace helmholtz {

size_t gzipped_size(std::string_view bytes);  // at gzip's default level
uint32_t checksum(std::string_view bytes, uint32_t so_far = 0);

template <class Range>
std::string_view bytes_of(const Range& values) {
  return {reinterpret_cast<const char*>(std::data(values)), std::size(values) * sizeof(values[0])};
}

}  // namespace helmholtz
